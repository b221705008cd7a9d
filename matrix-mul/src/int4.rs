//! How weights of int4 are stored. `kernels/int4.cl` describes the layout.

/// The entries that share a scale.
pub const BLOCK: usize = 32;
pub const TILE_ROWS: usize = 16;
/// Those of its nibbles and of its scale, as in llama.cpp's Q4_0.
pub const BLOCK_BYTES: usize = 18;

/// Where the parts of a matrix of so many rows and columns lie.
#[derive(Clone, Copy)]
pub struct Layout(pub [usize; 2]);

impl Layout {
    pub fn bytes(self) -> u128 {
        let Self([rows, columns]) = self;
        rows.next_multiple_of(TILE_ROWS) as u128 * columns.div_ceil(BLOCK) as u128 * BLOCK_BYTES as u128
    }

    fn block(self, row: usize, column: usize) -> usize {
        row / TILE_ROWS * (self.0[1] / BLOCK) + column / BLOCK
    }

    /// The index of the word that holds an entry.
    pub fn word(self, row: usize, column: usize) -> usize {
        (4 * self.block(row, column) + column / 8 % 4) * TILE_ROWS + row % TILE_ROWS
    }

    /// The index of an entry's scale, in halves.
    pub fn scale(self, row: usize, column: usize) -> usize {
        let all = self.block(self.0[0].next_multiple_of(TILE_ROWS), 0);
        (8 * all + self.block(row, column)) * TILE_ROWS + row % TILE_ROWS
    }
}

fn first_bit(column: usize) -> usize {
    column % 8 / 2 * 4 + column % 2 * 16
}

/// The word of eight entries, each from -8 to 7.
pub fn pack(entry: impl Fn(usize) -> i32) -> u32 {
    (0..8).map(|column| ((entry(column) + 8) as u32) << first_bit(column)).sum()
}

pub fn unpack(word: u32, column: usize) -> i32 {
    (word >> first_bit(column) & 15) as i32 - 8
}
