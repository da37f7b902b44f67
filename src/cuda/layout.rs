//! Carves a step's arrays out of one allocation.

use std::borrow::Cow;
use std::collections::BTreeMap;

use bytemuck::NoUninit;

use super::arguments::{Address, Array};
use crate::model::Reals;

/// Hands out consecutive addresses.
#[derive(Clone, Copy)]
pub(super) struct Region {
    pub start: Address,
    pub bytes: usize,
}

impl Region {
    /// Enough for the widest load, and for cuFFT.
    pub const ALIGNMENT: usize = 256;

    pub fn at(start: Address) -> Self {
        Self { start, bytes: 0 }
    }

    pub fn take(&mut self, bytes: usize) -> Address {
        self.take_aligned(bytes, Self::ALIGNMENT)
    }

    /// For the many small arrays that are read one element at a time.
    pub fn take_packed(&mut self, bytes: usize) -> Address {
        self.take_aligned(bytes, 16)
    }

    fn take_aligned(&mut self, bytes: usize, alignment: usize) -> Address {
        let offset = self.bytes.next_multiple_of(alignment);
        self.bytes = offset + bytes;
        self.start + offset as u64
    }
}

/// Host arrays that travel to one region in a single transfer.
pub(super) struct Packet<'a> {
    pub region: Region,
    /// The arrays, each with its offset in the region, in order.
    pub parts: Vec<(usize, Cow<'a, [u8]>)>,
    /// Where the arrays that may be shared went, by their place and length on the host.
    shared: BTreeMap<(usize, usize), Address>,
}

impl<'a> Packet<'a> {
    pub fn at(start: Address) -> Self {
        Self { region: Region::at(start), parts: Vec::new(), shared: BTreeMap::new() }
    }

    fn push(&mut self, bytes: Cow<'a, [u8]>) -> Address {
        let address =
            if bytes.len() < 4096 { self.region.take_packed(bytes.len()) } else { self.region.take(bytes.len()) };
        self.parts.push(((address - self.region.start) as usize, bytes));
        address
    }

    pub fn borrow<T: NoUninit>(&mut self, values: &'a [T]) -> Address {
        self.push(Cow::Borrowed(bytemuck::cast_slice(values)))
    }

    pub fn copy<T: NoUninit>(&mut self, values: &[T]) -> Address {
        self.push(Cow::Owned(bytemuck::cast_slice(values).to_vec()))
    }

    /// A copy of the values at these places.
    pub fn pick<T: NoUninit>(&mut self, values: &[T], places: &[usize]) -> Address {
        let each = Vec::from_iter(places.iter().map(|&place| bytemuck::bytes_of(&values[place])));
        self.push(Cow::Owned(each.concat()))
    }

    /// As [`Packet::borrow`], for an array that several walkers, or several planes of a cube, may share.
    pub fn borrow_once<T: NoUninit>(&mut self, values: &'a [T]) -> Address {
        let place = (values.as_ptr().addr(), size_of_val(values));
        if let Some(&address) = self.shared.get(&place) {
            return address;
        }
        let address = self.borrow(values);
        self.shared.insert(place, address);
        address
    }

    /// A caller's array where the kernels can read it: in place if it is on the device.
    pub fn array(&mut self, values: Reals<'a>) -> Array {
        match values {
            Reals::Single(values) => Array::new(self.borrow_once(values), true),
            Reals::Double(values) => Array::new(self.borrow_once(values), false),
            Reals::Device(array) => Array::of(array, false),
        }
    }

    /// Copies the part of the packet from `offset` on into `out`.
    pub fn read(&self, offset: usize, out: &mut [u8]) {
        let first = self.parts.partition_point(|(start, part)| start + part.len() <= offset);
        let end = offset + out.len();
        for (start, part) in self.parts[first..].iter().take_while(|(start, _)| *start < end) {
            let (from, to) = (offset.max(*start), end.min(start + part.len()));
            copy_past_cache(&part[from - start..to - start], &mut out[from - offset..to - offset]);
        }
    }
}

/// A GPU reads host memory twice as fast when it does not have to pull the bytes out of a core's cache.
fn copy_past_cache(source: &[u8], out: &mut [u8]) {
    #[cfg(target_arch = "x86_64")]
    if let Ok(vectors) =
        bytemuck::try_cast_slice_mut::<_, std::arch::x86_64::__m128i>(&mut out[..source.len() / 16 * 16])
    {
        use std::arch::x86_64::{_mm_sfence, _mm_stream_si128};
        let (whole, rest) = source.as_chunks::<16>();
        // SAFETY: x86-64 has SSE2, the destination is aligned, and the fence comes before any other access to it.
        unsafe {
            vectors.iter_mut().zip(whole).for_each(|(vector, &bytes)| _mm_stream_si128(vector, bytemuck::cast(bytes)));
            _mm_sfence();
        }
        return out[16 * whole.len()..].copy_from_slice(rest);
    }
    out.copy_from_slice(source);
}

/// Where everything of one step goes.
pub(super) struct Layout<'a> {
    pub packet: Packet<'a>,
    /// What a gradient brings back to the host in one transfer.
    pub returned: Region,
    pub scratch: Region,
}

impl Layout<'_> {
    /// Regions of these sizes, one after another from `base`.
    pub fn new(base: Address, sizes: [usize; 3]) -> Self {
        let mut all = Region::at(base);
        let [packet, returned, scratch] = sizes.map(|bytes| all.take(bytes));
        Self { packet: Packet::at(packet), returned: Region::at(returned), scratch: Region::at(scratch) }
    }

    pub fn sizes(&self) -> [usize; 3] {
        [self.packet.region, self.returned, self.scratch].map(|region| region.bytes.next_multiple_of(Region::ALIGNMENT))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shared_arrays_travel_once_however_many_there_are() {
        let values: Vec<f64> = (0..400).map(f64::from).collect();
        let mut packet = Packet::at(4096);
        let mut add_all = || values.chunks(2).map(|pair| packet.borrow_once(pair)).collect::<Vec<_>>();
        assert_eq!(add_all(), add_all());

        let mut sent = vec![0.0; packet.region.bytes / size_of::<f64>()];
        packet.read(0, bytemuck::cast_slice_mut(&mut sent));
        assert_eq!(sent, values);
    }

    #[test]
    fn a_longer_array_from_the_same_place_travels_whole() {
        let values = [1.0, 2.0, 3.0, 4.0];
        let mut packet = Packet::at(4096);
        assert_ne!(packet.borrow_once(&values[..2]), packet.borrow_once(&values));
    }
}
