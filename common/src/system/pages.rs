//! The size of an array's pages, and the NUMA nodes that they lie on.

use crate::system::os;
use crate::system::sysfs;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::{fs, thread};

/// No system's small page is larger.
const SMALL_PAGE: usize = 64 << 10;
/// Arrays count as on huge pages from this share on.
const MOSTLY: f64 = 0.75;

/// A NUMA node that has some of a device's workers.
#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub number: usize,
    pub cpus: Vec<usize>,
    pub workers: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Policy {
    /// The nodes take turns, page by page. It suits what all workers use.
    Interleaved,
    /// Each node has one stretch, as long as its share of the workers.
    Local,
}

pub fn huge_page_mode() -> Option<String> {
    let modes = sysfs::line(sysfs::path("kernel/mm/transparent_hugepage/enabled"))?;
    Some(modes.split_once('[')?.1.split_once(']')?.0.to_owned())
}

/// The bytes of a huge page, if an array of this size is sure to hold one. With small pages of 64 KiB, as on
/// some Arm systems, a huge one has 512 MiB.
fn huge_page_in(bytes: usize) -> Option<usize> {
    huge_page_mode().filter(|mode| mode != "never")?;
    let size = sysfs::number(sysfs::path("kernel/mm/transparent_hugepage/hpage_pmd_size"))? as usize;
    (size >= SMALL_PAGE && bytes / 2 >= size).then_some(size)
}

/// Each mapping of the process, with the share of it that lies on huge pages.
fn huge_shares() -> Vec<(Range<usize>, f64)> {
    let (text, mut mappings) = (fs::read_to_string("/proc/self/smaps").unwrap_or_default(), Vec::new());
    let address = |digits| usize::from_str_radix(digits, 16).ok();
    for mut words in text.lines().map(str::split_whitespace) {
        let first = words.next().unwrap_or_default();
        if let Some((start, end)) =
            first.split_once('-').and_then(|(start, end)| address(start).zip(address(end)))
        {
            mappings.push((start..end, 0.0));
        } else if let ("AnonHugePages:", Some((span, share))) = (first, mappings.last_mut()) {
            *share =
                1024.0 * words.next().and_then(|kib| kib.parse().ok()).unwrap_or(0.0) / span.len() as f64;
        }
    }
    mappings
}

/// Whether the system granted most of the huge pages that `place` asked for, for the arrays at these addresses.
pub fn are_huge(arrays: &[Range<usize>]) -> bool {
    let Some(page) = huge_page_in(arrays.iter().map(Range::len).max().unwrap_or(0)) else { return false };
    let (mappings, mut wanted, mut granted) = (huge_shares(), 0, 0.0);
    for array in arrays.iter().filter(|array| array.len() / 2 >= page) {
        wanted += array.end / page * page - array.start.next_multiple_of(page);
        for (span, share) in &mappings {
            granted += share * span.end.min(array.end).saturating_sub(span.start.max(array.start)) as f64;
        }
    }
    granted >= MOSTLY * wanted as f64
}

/// The policy that the user gave the process, as with `numactl`. It overrules ours.
pub fn inherited_policy() -> Option<String> {
    let maps = std::io::BufReader::new(fs::File::open("/proc/self/numa_maps").ok()?);
    let first = std::io::BufRead::lines(maps).next()?.ok()?;
    first.split(' ').nth(1).filter(|&policy| policy != "default" && policy != "local").map(str::to_owned)
}

/// Where each node's stretch of `length` ends under [`Policy::Local`].
pub fn ends(nodes: &[Node], length: usize) -> impl Iterator<Item = usize> {
    let (all, mut so_far) = (nodes.iter().map(|node| node.workers as u128).sum::<u128>(), 0);
    nodes.iter().map(move |node| {
        so_far += node.workers as u128;
        (length as u128 * so_far / all) as usize
    })
}

/// Gives up the whole pages of some memory, so that the next write makes new ones.
#[cfg(target_os = "linux")]
fn renew(memory: &mut [MaybeUninit<u8>], as_huge: bool) {
    let lead = memory.as_ptr().align_offset(SMALL_PAGE);
    let Some(pages) = memory.get_mut(lead..) else { return };
    let (start, bytes) = (pages.as_mut_ptr().cast(), pages.len() / SMALL_PAGE * SMALL_PAGE);
    for advice in as_huge.then_some(libc::MADV_HUGEPAGE).into_iter().chain([libc::MADV_DONTNEED]) {
        // SAFETY: the range lies within memory that is borrowed and counts as uninitialised. A refusal only
        // leaves the pages as they were.
        unsafe { libc::madvise(start, bytes, advice) };
    }
}

#[cfg(not(target_os = "linux"))]
fn renew(_memory: &mut [MaybeUninit<u8>], _as_huge: bool) {}

/// Fills memory with zeros, on huge pages where it can. Linux puts a page on the node of the thread that first writes
/// it. Unlike `mbind`, that needs no privilege in a container.
pub fn place(memory: &mut [MaybeUninit<u8>], nodes: &[Node], policy: Policy) {
    let (length, huge_page) = (memory.len(), huge_page_in(memory.len()));
    renew(memory, huge_page.is_some());
    if nodes.is_empty() {
        return memory.fill(MaybeUninit::new(0));
    }
    let page = huge_page.unwrap_or(SMALL_PAGE);
    let (lead, aligned) = memory.split_at_mut(memory.as_ptr().align_offset(page).min(length));
    let (ends, mut start): (Vec<_>, _) = (ends(nodes, length).collect(), 0);
    let mut shares: Vec<Vec<_>> = nodes.iter().map(|_| Vec::new()).collect();
    for (turn, piece) in std::iter::once(lead).chain(aligned.chunks_mut(page)).enumerate() {
        let owner = match policy {
            Policy::Interleaved => turn % nodes.len(),
            Policy::Local => ends.partition_point(|&end| end <= start + piece.len() / 2).min(nodes.len() - 1),
        };
        start += piece.len();
        shares[owner].push(piece);
    }
    thread::scope(|scope| {
        for (node, share) in nodes.iter().zip(shares) {
            scope.spawn(|| {
                os::confine(0, &node.cpus);
                share.into_iter().for_each(|piece| piece.fill(MaybeUninit::new(0)));
            });
        }
    });
}
