//! A scene's BSDFs by type, so that a wavefront shades all paths of one type together.

use std::any::Any;
use std::sync::Arc;

use super::{Bsdf, BsdfKernel, BsdfSample, Evaluation, ShadingPoint};
use crate::math::Spectrum;
use crate::math::simd::{
    Chunk, Column, Float, LaneSet, Packet, Record, Uint, UintColumn, Vector, Vector3, WIDTH,
    map_lanes, vectorize,
};
use crate::sampler::SampleGroup;
use crate::texture::{Input, TextureBlock};

/// The vertices of a block, as kernels see them.
#[derive(Default)]
pub struct ShadingBlock {
    /// Each lane's vertex.
    pub points: ShadingPoint<Column>,
    /// The index of each lane's model in its group.
    pub models: UintColumn,
    /// The lanes of each group of the [`BsdfTable`].
    pub group_lanes: Vec<LaneSet>,
    /// The lanes whose BSDF has no kernel.
    pub scalar_lanes: LaneSet,
    textures: [UintColumn; 2],
}

impl ShadingBlock {
    /// Inactive lanes hold stale data, so they get normal incidence and the index 1, which every kernel accepts.
    #[inline(always)]
    fn load_points<W: Float>(&self, chunk: &Chunk<W>) -> ShadingPoint<W> {
        let points = chunk.load(&self.points);
        let prev = Vector::select(chunk.mask(), points.prev, glam::Vec3A::Z.into());
        ShadingPoint { prev, eta: W::select(chunk.mask(), points.eta, 1.0), ..points }
    }
}

/// The models of one [`BsdfKernel`] type. Each method leaves other lanes than `lanes` as they are.
pub trait BsdfGroup: Send + Sync {
    /// Adds `bsdf` if it has this type, and returns its index with its inputs.
    fn insert(&mut self, bsdf: &Arc<dyn Bsdf>) -> Option<(u32, Input, Option<Input>)>;

    /// Evaluates each lane's model towards `next`.
    fn eval(
        &self,
        block: &ShadingBlock,
        lanes: LaneSet,
        next: &Vector3<Column>,
        results: &mut Evaluation<Column>,
    );

    /// Samples each lane's model.
    fn sample(
        &self,
        block: &ShadingBlock,
        lanes: LaneSet,
        numbers: &SampleGroup<Column>,
        samples: &mut BsdfSample<Column>,
    );

    /// Lists the delta lobes of each lane's model.
    fn list_delta_lobes(
        &self,
        block: &ShadingBlock,
        lanes: LaneSet,
        lobes: &mut [BsdfSample<Column>; 2],
    );
}

pub(super) struct KernelGroup<K>(pub Vec<Arc<K>>);

impl<K> KernelGroup<K> {
    #[inline(always)]
    fn get_models<W: Float>(&self, block: &ShadingBlock, chunk: &Chunk<W>) -> [&K; WIDTH] {
        let indices = W::Uint::select(chunk.mask(), chunk.load(&block.models), 0);
        let mut models = [&*self.0[0]; WIDTH];
        for (lane, model) in models.iter_mut().enumerate() {
            // No branch checks the bound, so that a kernel that reads no parameters gathers nothing.
            *model = self.0.get(indices.lane(lane) as usize).unwrap_or(&self.0[0]);
        }
        models
    }
}

impl<K: BsdfKernel> BsdfGroup for KernelGroup<K> {
    fn insert(&mut self, bsdf: &Arc<dyn Bsdf>) -> Option<(u32, Input, Option<Input>)> {
        let model = (bsdf.clone() as Arc<dyn Any + Send + Sync>).downcast::<K>().ok()?;
        let (first, second) = model.get_inputs();
        let entry = (self.0.len() as u32, first.clone(), second.cloned());
        self.0.push(model);
        Some(entry)
    }

    fn eval(
        &self,
        block: &ShadingBlock,
        lanes: LaneSet,
        next: &Vector3<Column>,
        results: &mut Evaluation<Column>,
    ) {
        vectorize!(W => for chunk in lanes.chunks::<W>() {
            let models = self.get_models(block, &chunk);
            chunk.store(results, K::eval_lanes(&models, &block.load_points(&chunk), chunk.load(next)));
        });
    }

    fn sample(
        &self,
        block: &ShadingBlock,
        lanes: LaneSet,
        numbers: &SampleGroup<Column>,
        samples: &mut BsdfSample<Column>,
    ) {
        vectorize!(W => for chunk in lanes.chunks::<W>() {
            let (models, numbers) = (self.get_models(block, &chunk), chunk.load(numbers));
            chunk.store(samples, K::sample_lanes(&models, &block.load_points(&chunk), numbers.square(), numbers.first));
        });
    }

    fn list_delta_lobes(
        &self,
        block: &ShadingBlock,
        lanes: LaneSet,
        lobes: &mut [BsdfSample<Column>; 2],
    ) {
        vectorize!(W => for chunk in lanes.chunks::<W>() {
            let [first, second] = K::list_delta_lobes(&self.get_models(block, &chunk), &block.load_points(&chunk));
            chunk.store(&mut lobes[0], first);
            chunk.store(&mut lobes[1], second);
        });
    }
}

/// Stands for the group of a BSDF without a kernel, and for the texture of a constant.
const NONE: u32 = u32::MAX;

/// What one side of a material gives a vertex.
#[derive(Clone, Copy)]
struct Binding {
    /// The index of its kernel's group, its index in that group, and the indices of its two inputs' textures.
    indices: [u32; 4],
    /// The values of those inputs, if they are constant.
    colors: [Spectrum; 2],
}

/// The kernels of a scene's materials.
#[derive(Default)]
pub struct BsdfTable {
    /// One for each type.
    pub groups: Vec<Box<dyn BsdfGroup>>,
    /// For each material, that of its back and that of its front.
    bindings: Vec<Binding>,
    textures: Vec<Input>,
    /// How many inputs any kernel has.
    input_count: usize,
}

impl BsdfTable {
    /// The table of these BSDFs, one for each material.
    pub fn new<'a>(bsdfs: impl IntoIterator<Item = &'a Arc<dyn Bsdf>>) -> Self {
        let mut table = Self::default();
        for bsdf in bsdfs {
            let bindings = match bsdf.get_sides() {
                Some(sides) => sides.map(|side| table.insert(&side)),
                None => [table.insert(bsdf); 2],
            };
            table.bindings.extend(bindings);
        }
        table
    }

    fn insert(&mut self, bsdf: &Arc<dyn Bsdf>) -> Binding {
        let mut binding = Binding { indices: [NONE; 4], colors: [Spectrum::ZERO; 2] };
        for group in 0..=self.groups.len() {
            if group == self.groups.len() {
                self.groups.extend(bsdf.create_group());
            }
            let Some((model, first, second)) =
                self.groups.get_mut(group).and_then(|group| group.insert(bsdf))
            else {
                continue;
            };
            binding.indices[..2].copy_from_slice(&[group as u32, model]);
            for (index, input) in std::iter::once(first).chain(second).enumerate() {
                self.input_count = self.input_count.max(index + 1);
                match input {
                    Input::Constant(color) => binding.colors[index] = color.0.into(),
                    Input::Texture(_) => {
                        binding.indices[2 + index] = self.textures.len() as u32;
                        self.textures.push(input);
                    }
                }
            }
            break;
        }
        binding
    }

    /// Gives each of `lanes` its model and its constant inputs, and sorts the lanes by their group. A lane's key is twice the index
    /// of its material, plus 1 on the front. Returns the lanes that need [`look_up_textures`](Self::look_up_textures).
    pub fn bind(&self, keys: &UintColumn, lanes: LaneSet, block: &mut ShadingBlock) -> LaneSet {
        let mut constant = LaneSet::EMPTY;
        block.group_lanes.clear();
        block.group_lanes.resize(self.groups.len(), LaneSet::EMPTY);
        vectorize!(W => for packet in lanes.packets::<W>() {
            constant |= self.bind_packet(keys.load(packet), packet, block);
        });
        block.scalar_lanes = block.group_lanes.iter().fold(lanes, |rest, &group| rest - group);
        lanes - constant
    }

    /// Returns the lanes without a texture.
    #[inline(always)]
    fn bind_packet<W: Float>(
        &self,
        keys: W::Uint,
        packet: Packet<W>,
        block: &mut ShadingBlock,
    ) -> LaneSet {
        let bindings = map_lanes(W::Uint::select(packet.mask, keys, 0).to_array(), |key| {
            &self.bindings[key as usize]
        });
        let [group, model, first, second] =
            W::from_rows(|lane| bytemuck::cast(bindings[lane].indices));
        block.models.store(packet.unmasked(), model.to_bits());
        block.textures.store(packet.unmasked(), [first.to_bits(), second.to_bits()]);
        block
            .points
            .color
            .store(packet.unmasked(), Spectrum::from_rows(|lane| bindings[lane].colors[0]));
        if self.input_count > 1 {
            block
                .points
                .second_color
                .store(packet.unmasked(), Spectrum::from_rows(|lane| bindings[lane].colors[1]));
        }
        for (index, lanes) in (0..).zip(&mut block.group_lanes) {
            *lanes |= packet.filter(group.to_bits().simd_eq(index as u32));
        }
        packet.filter((first.to_bits() & second.to_bits()).simd_eq(NONE))
    }

    /// Gives `lanes` their textured inputs.
    pub fn look_up_textures(
        &self,
        points: &TextureBlock,
        lanes: LaneSet,
        block: &mut ShadingBlock,
    ) {
        let colors = [&mut block.points.color, &mut block.points.second_color];
        for (indices, colors) in block.textures.iter().zip(colors).take(self.input_count) {
            let mut rest = lanes;
            while let Some((index, group)) = indices.take_group(&mut rest) {
                if let Some(texture) = self.textures.get(index as usize) {
                    texture.eval_block(points, group, colors);
                }
            }
        }
    }
}
