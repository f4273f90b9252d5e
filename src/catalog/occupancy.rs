//! How many waves, or warps, a kernel's registers and shared memory let a GPU hold at once.

const KIB: u32 = 1024;

/// What one kernel takes.
pub struct Demand {
    /// Vector registers of one thread.
    pub registers: u32,
    pub scalar_registers: u32,
    /// Bytes of one block.
    pub shared: u32,
    /// Threads in the largest block that it may be launched with.
    pub largest_block: u32,
    /// Threads in a wave.
    pub wave: u32,
}

impl Demand {
    fn waves_of_largest_block(&self) -> u32 {
        self.largest_block.div_ceil(self.wave.max(1)).max(1)
    }
}

/// Waves on one of AMD's SIMDs, or warps on one of NVIDIA's multiprocessors.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Occupancy {
    pub waves: u32,
    /// What the GPU holds of the smallest kernel.
    pub most: u32,
}

/// As LLVM counts it. `pairs_units` is RDNA's default, in which a block has two compute units.
pub fn amd(processor: &str, demand: &Demand, pairs_units: bool) -> Option<Occupancy> {
    let is_of = |starts: &[&str]| starts.iter().any(|start| processor.starts_with(start));
    // The most waves, and a SIMD's registers and their granule for a wave of 64.
    let (most, registers, granule) = match processor {
        "gfx90a" | "gfx942" | "gfx950" | "gfx9-4-generic" => (8, 512, 8),
        "gfx1100" | "gfx1101" | "gfx1151" | "gfx1200" | "gfx1201" => (16, 768, 12),
        _ if is_of(&["gfx103", "gfx10-3", "gfx110", "gfx115", "gfx11-", "gfx12-"]) => (16, 512, 8),
        _ if is_of(&["gfx101", "gfx10-1"]) => (20, 512, 4),
        _ if is_of(&["gfx90", "gfx9-"]) => (10, 256, 4),
        _ => return None,
    };
    let halves = 64 / demand.wave.clamp(32, 64);
    let by_registers = registers * halves / demand.registers.max(1).next_multiple_of(granule * halves);

    let is_rdna = most >= 16;
    let by_scalars = match demand.scalar_registers {
        _ if is_rdna => most,
        ..=80 => 10,
        81..=88 => 9,
        89..=100 => 8,
        _ => 7,
    };

    let (simds, barriers, shared) = match processor {
        "gfx950" => (4, 16, 160 * KIB),
        _ if is_rdna && pairs_units => (4, 32, 128 * KIB),
        _ if is_rdna => (2, 16, 64 * KIB),
        _ => (4, 16, 64 * KIB),
    };
    // LLVM tries the largest block, and then grows the smallest, which needs no barrier.
    let (room, blocks, largest) =
        (most * simds, shared / demand.shared.max(1), demand.waves_of_largest_block());
    let (of_smallest, of_largest) = (blocks.min(room), largest * (room / largest).min(blocks).min(barriers));
    let grown = of_smallest * largest.min(room / of_smallest.max(1));
    let by_blocks = if of_largest >= of_smallest { of_largest } else { grown }.div_ceil(simds);

    Some(Occupancy { waves: by_registers.min(by_scalars).min(by_blocks).max(1), most })
}

/// As CUDA's occupancy calculator counts it, for the best size of block. `capability` is the 90 of `sm_90`.
pub fn nvidia(capability: u32, demand: &Demand) -> Option<Occupancy> {
    let (most, most_blocks, shared_kib) = match capability {
        50 | 53 | 60 | 62 => (64, 32, 64),
        52 | 61 | 70 | 72 => (64, 32, 96),
        75 => (32, 16, 64),
        80 => (64, 32, 164),
        86 | 88 => (48, 16, 100),
        87 => (48, 16, 164),
        89 | 120 | 121 => (48, 24, 100),
        90 | 100 | 103 => (64, 32, 228),
        101 | 110 => (48, 24, 228),
        _ => return None,
    };

    // Each part of a multiprocessor has its own share of the registers.
    let parts = if capability == 60 { 2 } else { 4 };
    let of_a_warp = (demand.registers.max(1) * demand.wave).next_multiple_of(256);
    let by_registers = 64 * KIB / parts / of_a_warp * parts;

    let (reserved, granule) = if capability >= 80 { (KIB, 128) } else { (0, 256) };
    let by_shared = shared_kib * KIB / (demand.shared + reserved).max(1).next_multiple_of(granule);

    let (room, blocks) = (by_registers.min(most), by_shared.min(most_blocks));
    let fills = (1..=demand.waves_of_largest_block()).map(|size| size * (room / size).min(blocks));
    Some(Occupancy { waves: fills.max()?, most })
}
