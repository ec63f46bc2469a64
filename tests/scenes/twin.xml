<?xml version="1.0" encoding="utf-8"?>
<scene version="3.0.0">
  <default name="depth" value="4"/>
  <integrator type="volpath"><integer name="max_depth" value="$depth"/></integrator>
  <sensor type="perspective">
    <float name="fov" value="30"/>
    <string name="fov_axis" value="smaller"/>
    <transform name="to_world"><lookat origin="1, 2, 6" target="0, 0.5, 0" up="0, 1, 0"/></transform>
    <film type="hdrfilm">
      <integer name="width" value="24"/>
      <integer name="height" value="16"/>
      <rfilter type="tent"/>
    </film>
  </sensor>
  <texture type="bitmap" id="ramp">
    <string name="filename" value="ramp.png"/>
    <transform name="to_uv"><scale y="-1"/></transform>
  </texture>
  <shape type="rectangle">
    <transform name="to_world"><rotate x="1" angle="-90"/><scale value="2"/></transform>
    <bsdf type="twosided"><bsdf type="diffuse"><ref name="reflectance" id="ramp"/></bsdf></bsdf>
  </shape>
  <shape type="sphere">
    <point name="center" x="-1" y="0.7"/>
    <float name="radius" value="0.6"/>
    <bsdf type="roughdielectric">
      <string name="distribution" value="ggx"/>
      <float name="alpha" value="0.05"/>
      <float name="int_ior" value="1.4"/>
      <string name="ext_ior" value="vacuum"/>
    </bsdf>
    <medium type="homogeneous" name="interior">
      <rgb name="sigma_t" value="1, 0.5, 0.75"/>
      <float name="scale" value="2"/>
      <rgb name="albedo" value="0.5, 1, 0.6666667"/>
      <phase type="hg"><float name="g" value="0.4"/></phase>
    </medium>
  </shape>
  <shape type="shapegroup" id="wedge">
    <shape type="ply">
      <string name="filename" value="wedge.ply"/>
      <boolean name="face_normals" value="true"/>
      <transform name="to_world"><rotate y="1" angle="30"/></transform>
      <bsdf type="mask">
        <float name="opacity" value="0.7"/>
        <bsdf type="twosided">
          <bsdf type="conductor"><rgb name="eta" value="0.2, 0.9, 1.1"/><rgb name="k" value="3.9, 2.4, 2.1"/></bsdf>
        </bsdf>
      </bsdf>
    </shape>
  </shape>
  <shape type="instance">
    <ref id="wedge"/>
    <transform name="to_world"><translate value="0.5, 0.01, 0"/></transform>
  </shape>
  <shape type="disk">
    <transform name="to_world"><translate x="1" y="1.2" z="-1.5"/></transform>
    <emitter type="area"><rgb name="radiance" value="1, 2, 3"/></emitter>
  </shape>
  <emitter type="constant"><rgb name="radiance" value="0.5"/></emitter>
</scene>
