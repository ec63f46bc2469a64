//! Sobol points with hash-based Owen scrambling and shuffling (Burley 2020).

use std::sync::{Arc, LazyLock};

use schemars::JsonSchema;
use serde::Deserialize;
use sobol_burley::parts::sobol_rev;

use super::address::{GOLDEN_RATIO, hash};
use super::{SampleAddress, SampleGroup, SampleSource, Sampler};
use crate::Result;
use crate::math::simd::{BLOCK_SIZE, Column, Float, LaneSet, Record, Uint, WIDTH, vectorize};
use crate::plugin::{Case, Plugin};

/// Owen-scrambled Sobol points: the default. Each sixteen dimensions are one Sobol sequence, shuffled
/// against the others. Error is lowest at powers of two. After every 65,536 samples a new scramble begins.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sobol {}

/// The groups that share one Sobol sequence.
const GROUP_COUNT: u32 = 4;

/// A Sobol point is linear in the bits of its index, so it is the XOR of one row for each of that index's two bytes. A row has
/// 16 digits of each of a group's four coordinates. Digits are kept in reverse, since a multiplication carries from low bits to
/// high.
struct Tables {
    rows: [[[u64; 256]; GROUP_COUNT as usize]; 2],
}

/// A nested uniform scramble of the 16 reversed digits in each half of `digits`, with the hash of Vegdahl (2021).
#[inline(always)]
fn scramble<F: Float>(digits: F::Uint, offsets: F::Uint, factors: F::Uint) -> F::Uint {
    let digits = (digits ^ digits.mul_halves(0xadea_adea)).add_halves(offsets);
    let digits = digits.mul_halves(factors | 0x0001_0001.into());
    let digits = digits ^ digits.mul_halves(0x6c56_6c56);
    digits ^ digits.mul_halves(0x2864_2864)
}

/// The seed of the sequence at `address`, and the key of its point's rows: the group, and the shuffled index in reverse.
#[inline(always)]
fn shuffle<F: Float>(address: &SampleAddress<F>) -> [F::Uint; 2] {
    let sequence = (address.group >> GROUP_COUNT.ilog2())
        .wrapping_mul(GOLDEN_RATIO)
        .wrapping_add((address.index >> 16).wrapping_mul(0x85eb_ca6b));
    let seed = hash::<F>(address.key_high.wrapping_add(sequence).wrapping_add(GOLDEN_RATIO))
        .wrapping_add(address.key_low.wrapping_mul(0xc2b2_ae35));
    let index = scramble::<F>(address.index.reverse_bits() >> 16, seed, seed >> 16) & 0xffff.into();
    [seed, ((address.group & (GROUP_COUNT - 1).into()) << 16) | index]
}

/// The group whose coordinates have these unscrambled `digits`, two in each word.
#[inline(always)]
fn scramble_point<F: Float>([seed, key]: [F::Uint; 2], digits: [F::Uint; 2]) -> SampleGroup<F> {
    let seed = seed.wrapping_add((key >> 16).wrapping_mul(GOLDEN_RATIO.wrapping_mul(4)));
    let mut seeds = [seed, seed, seed, seed ^ key];
    for (index, own) in seeds.iter_mut().enumerate() {
        *own = hash::<F>(own.wrapping_add(GOLDEN_RATIO.wrapping_mul(index as u32 + 1)));
    }
    // Each coordinate has an offset of its own, which alone makes the point uniform.
    let [square_offsets, other_offsets, factors, tails] = seeds;
    let square = scramble::<F>(digits[0], square_offsets, factors).reverse_bits();
    let rest =
        scramble::<F>(digits[1], other_offsets, (factors << 8) | (factors >> 24)).reverse_bits();
    // A point is alone in its interval of 2⁻¹⁶, so its further digits are independent.
    let (leading, byte) = (F::Uint::from(0xffff_0000), F::Uint::from(0xff00));
    SampleGroup::from_bits([
        (square & leading) | (tails & byte),
        (square << 16) | (tails >> 16),
        (rest & leading) | ((tails << 8) & byte),
        (rest << 16) | ((tails >> 8) & byte),
    ])
}

impl Tables {
    /// The unscrambled digits of the point with this `key`.
    #[inline(always)]
    fn look_up(&self, key: u32) -> [u32; 2] {
        let [low, high, group, _] = key.to_le_bytes().map(usize::from);
        let group = group % GROUP_COUNT as usize;
        bytemuck::cast(self.rows[0][group][low] ^ self.rows[1][group][high])
    }
}

impl SampleSource for Tables {
    fn allows_independent_numbers(&self) -> bool {
        true
    }

    fn generate(&self, address: &SampleAddress) -> SampleGroup {
        let shuffled = shuffle(address);
        scramble_point(shuffled, self.look_up(shuffled[1]))
    }

    fn generate_block(
        &self,
        addresses: &SampleAddress<Column>,
        lanes: LaneSet,
        groups: &mut SampleGroup<Column>,
    ) {
        // As one loop, the steps' latencies would leave the processor idle.
        vectorize!(W => {
            let mut words = [[[0; WIDTH]; 4]; BLOCK_SIZE / WIDTH];
            for packet in lanes.packets::<W>() {
                let [seed, key] = shuffle(&addresses.load(packet));
                words[packet.first / WIDTH][..2].copy_from_slice(&[seed.to_array(), key.to_array()]);
            }
            for packet in lanes.packets::<W>() {
                let [_, keys, square, rest] = &mut words[packet.first / WIDTH];
                for lane in 0..WIDTH {
                    [square[lane], rest[lane]] = self.look_up(keys[lane]);
                }
            }
            for packet in lanes.packets::<W>() {
                let [seed, key, square, rest]: &[[f32; WIDTH]; 4] = bytemuck::cast_ref(&words[packet.first / WIDTH]);
                let shuffled = [W::load(seed).to_bits(), W::load(key).to_bits()];
                groups.store(packet, scramble_point(shuffled, [W::load(square).to_bits(), W::load(rest).to_bits()]));
            }
        });
    }
}

impl Plugin for Sobol {
    type Kind = dyn Sampler;
    const NAME: &'static str = "sobol";

    fn build(self) -> Result<Arc<dyn Sampler>> {
        use std::array::from_fn;
        static TABLES: LazyLock<Arc<Tables>> = LazyLock::new(|| {
            // The squares get the first eight Sobol dimensions, whose projections are the best.
            let get_word = |index: u32, group: usize, word: usize| {
                let dimension = 2 * (group as u32 + GROUP_COUNT * word as u32);
                sobol_rev(index, dimension) | sobol_rev(index, dimension + 1) << 16
            };
            let rows = from_fn(|byte| {
                from_fn(|group| {
                    from_fn(|value| {
                        bytemuck::cast::<[u32; 2], _>(from_fn(|word| {
                            get_word((value as u32) << (16 + 8 * byte), group, word)
                        }))
                    })
                })
            });
            Arc::new(Tables { rows })
        });
        Ok(TABLES.clone())
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("", &[])]
    }
}
