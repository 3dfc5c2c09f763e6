//! The values of one series, summed by time, so that any range is summed in few steps.

use tickscope_model::Micros;

/// Each level has about 2^this times fewer cells than the one below, down to a few.
const LEVEL_SHIFT: u32 = 4;
const FEW_CELLS: usize = 1024;

/// Some values, summed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cell {
    pub count: u64,
    pub sum: f64,
    pub min: f32,
    pub max: f32,
}

impl Cell {
    pub const EMPTY: Self = Self { count: 0, sum: 0.0, min: f32::INFINITY, max: f32::NEG_INFINITY };

    pub fn of(value: f64) -> Self {
        Self { count: 1, sum: value, min: value as f32, max: value as f32 }
    }

    #[inline]
    pub fn plus(self, other: Self) -> Self {
        Self {
            count: self.count.saturating_add(other.count),
            sum: self.sum + other.sum,
            min: self.min.min(other.min),
            max: self.max.max(other.max),
        }
    }
}

/// Columns of 2^`shift` microseconds. They lie on one grid, so a picture holds still as it is dragged.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    pub shift: u32,
    /// The first column's start, in columns since the origin.
    pub first: i64,
    pub columns: usize,
}

impl Grid {
    /// The finest that covers the range with about `columns` or fewer.
    pub fn new(from: Micros, to: Micros, columns: usize) -> Self {
        let width = to.0.max(from.0).abs_diff(from.0).max(1).div_ceil(columns.max(1) as u64);
        let shift = width.min(1 << 62).next_power_of_two().ilog2();
        let (first, last) = (from.0 >> shift, to.0.max(from.0) >> shift);
        Self { shift, first, columns: (last.abs_diff(first) as usize).min(columns) + 1 }
    }

    pub fn step(self) -> Micros {
        Micros(1 << self.shift)
    }

    pub fn start(self) -> Micros {
        self.step() * self.first
    }

    pub fn end(self) -> Micros {
        self.step() * self.first.saturating_add(self.columns as i64)
    }

    pub fn column_of(self, time: Micros) -> Option<usize> {
        let column = (time.0 >> self.shift).checked_sub(self.first)?;
        usize::try_from(column).ok().filter(|&column| column < self.columns)
    }
}

#[derive(Debug, Default)]
pub struct Cells {
    /// Each cell covers 2^`shift` microseconds.
    shift: u32,
    /// Those that have any value, with their starts in cells since the origin.
    cells: Vec<(i64, Cell)>,
    is_unsorted: bool,
    /// The first `folded` cells again, in longer ones. The last is never among them: it may change.
    coarser: Option<Box<Cells>>,
    folded: usize,
}

impl Cells {
    pub fn new(shift: u32) -> Self {
        Self { shift, ..Self::default() }
    }

    pub fn shift(&self) -> u32 {
        self.shift
    }

    pub fn len(&self) -> usize {
        self.cells.len()
    }

    /// Says whether that took a new cell.
    #[inline]
    pub fn add(&mut self, time: Micros, value: f64) -> bool {
        self.add_cell(time.0 >> self.shift, Cell::of(value))
    }

    #[inline]
    fn add_cell(&mut self, key: i64, added: Cell) -> bool {
        match self.cells.last_mut() {
            Some((last, cell)) if *last == key => {
                *cell = cell.plus(added);
                return false;
            }
            Some((last, _)) => self.is_unsorted |= key < *last,
            None => {}
        }
        self.cells.push((key, added));
        true
    }

    /// Makes each cell twice as long.
    pub fn coarsen(&mut self) {
        self.shift += 1;
        self.cells.iter_mut().for_each(|(key, _)| *key >>= 1);
        self.is_unsorted = true;
        self.sort();
        self.cells.shrink_to_fit();
    }

    /// Puts the cells in order, each once.
    pub fn sort(&mut self) {
        if std::mem::take(&mut self.is_unsorted) {
            self.cells.sort_by_key(|&(key, _)| key);
            self.cells.dedup_by(|later, earlier| {
                let is_same = later.0 == earlier.0;
                if is_same {
                    earlier.1 = earlier.1.plus(later.1);
                }
                is_same
            });
            (self.coarser, self.folded) = (None, 0);
        }
    }

    /// Brings the coarser levels up to date.
    fn settle(&mut self) {
        self.sort();
        let [(first, _), .., (last, _)] = self.cells[..] else { return };
        if self.coarser.is_none() && self.cells.len() > FEW_CELLS {
            let spacing = (last.abs_diff(first) / self.cells.len() as u64).max(1);
            let shift = self.shift + spacing.ilog2() + LEVEL_SHIFT;
            self.coarser = (shift < i64::BITS).then(|| Box::new(Self::new(shift)));
        }
        if let Some(coarser) = &mut self.coarser {
            let steady = self.cells.len() - 1;
            for &(key, cell) in &self.cells[self.folded..steady] {
                coarser.add_cell(key >> (coarser.shift - self.shift), cell);
            }
            self.folded = steady;
            coarser.settle();
        }
    }

    /// Visits every value once, in cells no longer than 2^`shift` microseconds, a level at a time.
    fn each_level(&self, shift: u32, visit: &mut impl FnMut(u32, &[(i64, Cell)])) {
        match self.coarser.as_ref().filter(|coarser| coarser.shift <= shift) {
            Some(coarser) => {
                coarser.each_level(shift, visit);
                visit(self.shift, &self.cells[self.folded..]);
            }
            None => visit(self.shift, &self.cells),
        }
    }

    /// The sum of all its values.
    pub fn total(&mut self) -> Cell {
        self.settle();
        let mut total = Cell::EMPTY;
        self.each_level(u32::MAX, &mut |_, cells| {
            total = cells.iter().fold(total, |sum, &(_, cell)| sum.plus(cell));
        });
        total
    }

    /// One cell for each column. The grid must be no finer than the cells are.
    pub fn columns(&mut self, grid: Grid) -> Vec<Cell> {
        self.settle();
        let mut columns = vec![Cell::EMPTY; grid.columns];
        self.each_level(grid.shift, &mut |shift, cells| {
            let finer = grid.shift.saturating_sub(shift);
            let start = cells.partition_point(|&(key, _)| key >> finer < grid.first);
            for &(key, cell) in &cells[start..] {
                let column = (key >> finer).abs_diff(grid.first) as usize;
                let Some(sum) = columns.get_mut(column) else { break };
                *sum = sum.plus(cell);
            }
        });
        columns
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_equal_a_plain_sum_however_the_values_came() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut cells, mut values) = (Cells::new(0), Vec::new());
        for round in 0..8 {
            for step in 0..3000 {
                let lateness = if round % 2 == 0 { 0 } else { random.i64(0..5000) };
                let time = Micros((round * 3000 + step) * 100 - 400_000 - lateness);
                values.push((time, f64::from(random.u16(..))));
                cells.add(time, values[values.len() - 1].1);
            }
            if round > 4 {
                cells.coarsen();
            }
            let from = Micros(random.i64(-500_000..0));
            let grid = Grid::new(from, from + Micros(3_000_000 >> (round % 3 * 4)), 40);
            let mut expected = vec![Cell::EMPTY; grid.columns];
            for &(time, value) in &values {
                if let Some(column) = grid.column_of(time) {
                    expected[column] = expected[column].plus(Cell::of(value));
                }
            }
            assert_eq!(cells.columns(grid), expected);
            assert_eq!(cells.total().count, values.len() as u64);
        }
    }
}
