//! Textures.

use glam::{DAffine2, DAffine3, DVec2, DVec3, Vec3};

use super::element::Element;
use super::{Keys, Writer};
use crate::error::Result;
use crate::format::import::{FLIP_V, constant};
use crate::image::{Encoding, Picture};
use crate::plugin::Node;
use crate::texture::Texture;

impl Writer<'_> {
    pub(super) fn input(&mut self, owner: &mut Keys, key: &str) -> Result<Option<Element>> {
        owner.node(key).map(|node| self.texture(&node, DAffine2::IDENTITY, DVec3::ONE)).transpose()
    }

    /// A colour, or a texture that is looked up at `map` of the surface's coordinates, times `tint`.
    fn texture(&mut self, node: &Node, map: DAffine2, tint: DVec3) -> Result<Element> {
        if let Some(rgb) = constant(node) {
            return Ok(Element::color(rgb * tint));
        }
        let mut texture = self.open::<dyn Texture>(node)?;
        let inner = |texture: &mut Keys, key, default: f64| {
            texture.node(key).unwrap_or(Node::new(default, &node.origin))
        };
        let (element, to_uv) = match texture.kind.as_str() {
            "uv-map" => {
                let (u, v) =
                    (texture.take("u", [1.0, 0.0, 0.0])?, texture.take("v", [0.0, 1.0, 0.0])?);
                let own = DAffine2::from_cols_array(&[u[0], v[0], u[1], v[1], u[2], v[2]]);
                return self.texture(&inner(&mut texture, "texture", 0.5), own * map, tint);
            }
            "multiply" => {
                let [first, second] = ["first", "second"].map(|key| inner(&mut texture, key, 1.0));
                return match [&first, &second].map(constant) {
                    [Some(factor), _] => self.texture(&second, map, tint * factor),
                    [_, factor] => {
                        if factor.is_none() {
                            texture.lacks("a second texture", "used the first");
                        }
                        self.texture(&first, map, tint * factor.unwrap_or(DVec3::ONE))
                    }
                };
            }
            // As for a cut-out, or to clamp: the ends stay where they are.
            "remap"
                if texture.table.get("to").is_none_or(|to| to.read().ok() == Some([0.0, 1.0])) =>
            {
                let plain = inner(&mut texture, "texture", 0.5);
                texture.unknown("used its texture as it is");
                return self.texture(&plain, map, tint);
            }
            "checker" => (
                (Element::plugin("texture", "checkerboard")
                    .named("color0", self.texture(&inner(&mut texture, "even", 0.4), map, tint)?))
                .named("color1", self.texture(&inner(&mut texture, "odd", 0.2), map, tint)?),
                DAffine2::from_scale(DVec2::splat(0.5 * texture.take("squares", 2.0)?)) * map,
            ),
            "image" => {
                let encoding = texture.take("encoding", Encoding::Color)?;
                let file = self.picture(&inner(&mut texture, "file", 0.0), encoding, tint)?;
                let filter = if texture.word("interpolation", "linear")? == "nearest" {
                    "nearest"
                } else {
                    "bilinear"
                };
                let own = DAffine2::from_scale_angle_translation(
                    texture.take("uv_scale", DVec2::ONE)?,
                    0.0,
                    texture.take("uv_offset", DVec2::ZERO)?,
                );
                let bitmap = Element::plugin("texture", "bitmap")
                    .set("string", "filename", file)
                    .set("boolean", "raw", encoding != Encoding::Color)
                    .set("string", "filter_type", filter)
                    .set("string", "wrap_mode", texture.word("wrap", "repeat")?);
                (bitmap, FLIP_V * own * map)
            }
            _ => {
                texture.unknown("used grey");
                return self.texture(&Node::new(0.5, &node.origin), map, tint);
            }
        };
        let [u, v, shift] =
            [to_uv.x_axis, to_uv.y_axis, to_uv.translation].map(|column| column.extend(0.0));
        Ok(element.transform("to_uv", DAffine3::from_cols(u, v, DVec3::Z, shift)))
    }

    /// The name of a file with these pixels. Mitsuba can neither tint a bitmap nor take its alpha, so that is done here.
    fn picture(&mut self, node: &Node, encoding: Encoding, tint: DVec3) -> Result<String> {
        let key = format!("{} {node} {encoding:?} {tint}", node.origin.file.display());
        if let Some(name) = self.pictures.get(&key) {
            return Ok(name.clone());
        }
        let as_stored = tint == DVec3::ONE && encoding != Encoding::Alpha;
        let bytes = match self.loader.read(node)? {
            Picture::File(_) if as_stored => return self.file(node),
            Picture::Inside(inside) if as_stored => self.loader.enter(|| inside.bytes())?,
            picture => {
                let mut image = self.loader.enter(|| picture.load(encoding))?;
                for pixel in &mut image.pixels {
                    *pixel = (tint.as_vec3() * Vec3::from(*pixel)).into();
                }
                image.to_exr(&[])?
            }
        };
        let name = self.side_files.image(bytes)?;
        self.pictures.insert(key, name.clone());
        Ok(name)
    }
}
