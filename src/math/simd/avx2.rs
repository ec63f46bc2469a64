//! Two shuffles for which the portable operations compile to several times the instructions.

use std::arch::x86_64::{
    __m256, _mm256_permutevar8x32_ps, _mm256_set_m128, _mm256_shuffle_ps, _mm256_unpackhi_ps,
    _mm256_unpacklo_ps,
};

use glam::Vec4;

use super::WIDTH;

/// Hides where `vector` has come from. LLVM would otherwise merge a transpose's shuffles into one for each lane.
#[inline]
#[target_feature(enable = "avx")]
fn conceal(mut vector: __m256) -> __m256 {
    // SAFETY: there is no instruction.
    unsafe {
        std::arch::asm!("/* {} */", inout(ymm_reg) vector, options(pure, nomem, nostack, preserves_flags))
    };
    vector
}

fearless_simd::kernel!(
    /// The four columns of `rows`.
    #[inline(always)]
    pub fn transpose(_avx2: Avx2, rows: [Vec4; WIDTH]) -> [[f32; WIDTH]; 4] {
        let a = conceal(_mm256_set_m128(rows[4].into(), rows[0].into()));
        let b = conceal(_mm256_set_m128(rows[5].into(), rows[1].into()));
        let c = conceal(_mm256_set_m128(rows[6].into(), rows[2].into()));
        let d = conceal(_mm256_set_m128(rows[7].into(), rows[3].into()));
        let low = [conceal(_mm256_unpacklo_ps(a, b)), conceal(_mm256_unpacklo_ps(c, d))];
        let high = [conceal(_mm256_unpackhi_ps(a, b)), conceal(_mm256_unpackhi_ps(c, d))];
        bytemuck::cast([
            _mm256_shuffle_ps::<0x44>(low[0], low[1]),
            _mm256_shuffle_ps::<0xee>(low[0], low[1]),
            _mm256_shuffle_ps::<0x44>(high[0], high[1]),
            _mm256_shuffle_ps::<0xee>(high[0], high[1]),
        ])
    }
);

fearless_simd::kernel!(
    /// The `values` at the indices of `order`.
    #[inline(always)]
    pub fn permute(_avx2: Avx2, values: [f32; WIDTH], order: [u32; WIDTH]) -> [f32; WIDTH] {
        bytemuck::cast(_mm256_permutevar8x32_ps(bytemuck::cast(values), bytemuck::cast(order)))
    }
);
