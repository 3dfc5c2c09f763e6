//! Stands for a studio's own bit writer.

#[derive(Default)]
pub struct BitWriter {
    bytes: Vec<u8>,
    position: u32,
}

impl BitWriter {
    pub fn write(&mut self, value: u32, bits: u32) {
        self.bytes.resize((self.position + bits).div_ceil(8) as usize, 0);
        for bit in 0..bits {
            let place = self.position + bit;
            self.bytes[place as usize / 8] |= ((value >> bit & 1) as u8) << (place % 8);
        }
        self.position += bits;
    }

    pub fn position(&self) -> u32 {
        self.position
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}
