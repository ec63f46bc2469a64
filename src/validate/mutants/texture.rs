//! Broken textures.

use super::{faults, mutant};
use crate::math::Rgb;
use crate::texture::{Texture, TexturePoint};

faults!(Fault: Overshoot, ShiftedMean, TileSeams, Quantised);
mutant!(BrokenTexture(Texture), Fault);

impl Texture for BrokenTexture {
    fn eval(&self, at: &TexturePoint) -> Rgb {
        let value = self.real.eval(at);
        match self.fault {
            Fault::Overshoot | Fault::ShiftedMean => value * (1.0 + self.size),
            Fault::TileSeams => value * (1.0 + self.size * at.position.x.floor().rem_euclid(2.0)),
            Fault::Quantised => value.map(|channel| (channel / self.size).round() * self.size),
        }
    }
}
