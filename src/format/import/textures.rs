//! Colours and textures, as nodes.

use std::fmt::Display;

use glam::{DAffine2, DVec2, DVec3};

use super::{Fill, Report, model};
use crate::error::Origin;
use crate::plugin::Node;

/// Between a v that runs down an image and frazil's, which runs up.
pub const FLIP_V: DAffine2 = DAffine2::from_cols(DVec2::X, DVec2::NEG_Y, DVec2::Y);

/// A colour: one number if it is grey.
pub fn color(rgb: DVec3, origin: &Origin) -> Node {
    let channels = Vec::from(rgb.to_array().map(|channel| Node::new(channel, origin)));
    if rgb == DVec3::splat(rgb.x) { Node::new(rgb.x, origin) } else { Node::new(channels, origin) }
}

/// The colour that a node holds, unless it is a texture.
pub fn constant(node: &Node) -> Option<DVec3> {
    node.read().map(DVec3::splat).or_else(|_| node.read().map(DVec3::from_array)).ok()
}

/// A colour or a texture as a share of light, which frazil keeps from 0 to 1 so that no surface makes any.
pub fn share(value: Node, what: impl Display, report: &Report) -> Node {
    let Some(rgb) = constant(&value) else { return value };
    let kept = rgb.clamp(DVec3::ZERO, DVec3::ONE);
    if kept != rgb {
        report.lacks(&value.origin, format_args!("{what} outside 0 to 1"), "clamped it");
    }
    color(kept, &value.origin)
}

/// `texture`, looked up at `map` of a surface's coordinates.
pub fn remapped(texture: Node, map: DAffine2) -> Node {
    if map == DAffine2::IDENTITY || constant(&texture).is_some() {
        return texture;
    }
    let [u, v] = [0, 1].map(|row| [map.x_axis[row], map.y_axis[row], map.translation[row]]);
    model("uv-map", &texture.origin).with("u", u).with("v", v).with("texture", texture)
}

/// A checkerboard with `squares` a unit, whose squares `map` moves, but not the textures in them.
pub fn checker(shades: [Node; 2], squares: f64, map: DAffine2) -> Node {
    let [even, odd] = shades.map(|shade| remapped(shade, map.inverse()));
    remapped(
        model("checker", &even.origin).with("even", even).with("odd", odd).with("squares", squares),
        map,
    )
}

/// One colour or texture times another.
pub fn product(first: Node, second: Node) -> Node {
    match [&first, &second].map(constant) {
        [Some(one), Some(other)] => color(one * other, &first.origin),
        [_, Some(DVec3::ONE)] => first,
        _ => model("multiply", &first.origin).with("first", first).with("second", second),
    }
}
