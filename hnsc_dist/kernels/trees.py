"""Agglomerative clustering on a square distance matrix, cuts of its tree, and co-membership counts."""

import numpy as np

from hnsc_dist.kernels.jit import inline, kernel

LINKAGES = ("average", "complete", "ward")
NOT_DRAWN = 255


@kernel
def submatrix(square: np.ndarray, chosen: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(chosen)):
        source, target = square[chosen[i]], out[i]
        for j in range(len(chosen)):
            target[j] = source[np.uint64(chosen[j])]


@inline
def _nearest(keys: np.ndarray, closed: np.ndarray) -> int:
    least = closed.dtype.type(np.iinfo(closed.dtype).max)
    for j in range(len(keys)):
        least = min(least, closed.dtype.type(keys[j] | closed[j]))
    first = np.int32(len(keys))
    for j in range(len(keys)):
        first = min(first, np.int32(j) if closed.dtype.type(keys[j] | closed[j]) == least else np.int32(len(keys)))
    return first


@inline
def _join_rows(kept: np.ndarray, gone: np.ndarray, sizes: np.ndarray, a: int, b: int, linkage: int) -> None:
    """The Lance-Williams update. Rounding must not bring the union nearer than both parts, or the chain could loop."""
    size_a, size_b, between = sizes[a], sizes[b], kept[b]
    if linkage == 0:
        share = size_b / (size_a + size_b)
        for j in range(len(kept)):
            kept[j] = max(kept[j] + share * (gone[j] - kept[j]), min(kept[j], gone[j]))
    elif linkage == 1:
        for j in range(len(kept)):
            kept[j] = max(kept[j], gone[j])
    else:
        for j in range(len(kept)):
            total = (size_a + sizes[j]) * kept[j] + (size_b + sizes[j]) * gone[j] - sizes[j] * between
            kept[j] = max(total / (size_a + size_b + sizes[j]), min(kept[j], gone[j]))


@inline
def _unlist(merged: np.ndarray, merged_at: np.ndarray, listed: int, step: int) -> int:
    """Drop the cluster of that step from the list of open clusters, which is in order of their last merge."""
    for place in range(np.searchsorted(merged_at[:listed], step), listed - 1):
        merged[place], merged_at[place] = merged[place + 1], merged_at[place + 1]
    return listed - 1


@kernel
def _merges(distances: np.ndarray, keys: np.ndarray, linkage: int) -> tuple[np.ndarray, np.ndarray]:
    """The nearest-neighbor chain. `keys` is the same memory as integers, whose minimum vectorizes."""
    n, shut = len(distances), np.iinfo(keys.dtype).max
    closed, sizes = np.zeros(n, keys.dtype), np.ones(n, distances.dtype)
    pairs, heights, formed_at = np.empty((n - 1, 2), np.int64), np.empty(n - 1), np.zeros(n)
    # A row is brought up to date when it is next read: writing a column after each merge would miss the cache.
    seen, merged, merged_at, listed = np.zeros(n, np.int64), np.empty(n, np.uint64), np.empty(n, np.int64), 0
    last_merge, chain, length = np.zeros(n, np.int64), np.empty(n, np.int64), 0
    for step in range(n - 1):
        if length == 0:
            chain[0], length = 0, 1
        confirmed = False
        while True:
            a = chain[length - 2] if confirmed else chain[length - 1]
            row, column = distances[a], distances[:, a]
            for other in merged[np.searchsorted(merged_at[:listed], seen[a]) : listed]:
                row[other] = column[other]
            seen[a] = step
            if confirmed:
                break
            closed[a] = shut
            b = _nearest(keys[a], closed)
            closed[a] = 0
            confirmed = length > 1 and distances[a, chain[length - 2]] <= distances[a, b]
            if not confirmed:
                chain[length] = b
                length += 1
        length -= 2
        a, b = min(chain[length], chain[length + 1]), max(chain[length], chain[length + 1])
        pairs[step, 0], pairs[step, 1] = a, b
        heights[step] = formed_at[a] = max(distances[a, b], formed_at[a], formed_at[b])
        _join_rows(distances[a], distances[b], sizes, a, b, linkage)
        for part in (a, b):
            if sizes[part] > 1:
                listed = _unlist(merged, merged_at, listed, last_merge[part])
        merged[listed], merged_at[listed], last_merge[a], listed = a, step, step, listed + 1
        sizes[a] += sizes[b]
        closed[b], seen[a] = shut, step + 1
    return pairs, heights


@kernel
def _number_nodes(pairs: np.ndarray, heights: np.ndarray) -> np.ndarray:
    n = len(pairs) + 1
    node, size = np.arange(n), np.ones(n)
    tree = np.empty((n - 1, 4))
    for step in range(n - 1):
        a, b = pairs[step]
        size[a] += size[b]
        tree[step, 0], tree[step, 1] = min(node[a], node[b]), max(node[a], node[b])
        tree[step, 2], tree[step, 3] = heights[step], size[a]
        node[a] = n + step
    return tree


def linkage_of(pairs: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """SciPy's linkage format, from merges in any order. Each names the first leaves of its two clusters, in order."""
    order = np.argsort(heights, kind="stable")
    return _number_nodes(pairs[order], heights[order])


def agglomerate(distances: np.ndarray, linkage: str) -> np.ndarray:
    """A tree in SciPy's linkage format. `distances` is overwritten, and holds squared distances for Ward's method."""
    pairs, heights = _merges(distances, distances.view(f"i{distances.itemsize}"), LINKAGES.index(linkage))
    return linkage_of(pairs, np.sqrt(heights) if linkage == "ward" else heights)


@kernel
def cut_tree_at(tree: np.ndarray, ks: np.ndarray) -> np.ndarray:
    """For each k, labels 0 to k - 1, from undoing the last k - 1 merges."""
    n = len(tree) + 1
    labels = np.zeros((len(ks), 2 * n - 1), np.uint8)
    for row, k in enumerate(ks):
        for step in range(n - 2, -1, -1):
            undone, parent = n - 1 - step, labels[row, n + step]
            labels[row, int(tree[step, 0])] = parent
            labels[row, int(tree[step, 1])] = undone if undone < k else parent
    return labels[:, :n]


def cut_tree(tree: np.ndarray, k: int) -> np.ndarray:
    return cut_tree_at(tree, np.array([k]))[0]


@kernel
def _as_bits(flags: np.ndarray) -> np.ndarray:
    """(word, sample) from (resample, sample): each word holds 64 resamples."""
    bits = np.zeros(((len(flags) + 63) // 64, flags.shape[1]), np.uint64)
    for resample in range(len(flags)):
        for i in range(flags.shape[1]):
            bits[resample // 64, i] |= np.uint64(flags[resample, i]) << np.uint64(resample % 64)
    return bits


@inline
def _ones(word: int) -> int:
    """The number of set bits, in the form that LLVM turns into one instruction."""
    word = word - ((word >> np.uint64(1)) & np.uint64(0x5555555555555555))
    word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return (word * np.uint64(0x0101010101010101)) >> np.uint64(56)


@kernel
def _share_together(drawn: np.ndarray, digits: np.ndarray) -> np.ndarray:
    """`digits` is (binary digit of the label, word, sample)."""
    words, n = drawn.shape
    consensus = np.empty((n, n), np.float32)
    together, both, same = np.empty(n, np.int32), np.empty(n, np.int32), np.empty(n, np.uint64)
    for i in range(n):
        together[:], both[:] = 0, 0
        for word in range(words):
            row, first = drawn[word], drawn[word, i]
            for j in range(n):
                same[j] = row[j] & first
                both[j] += np.int32(_ones(same[j]))
            for digit in range(len(digits)):
                row, first = digits[digit, word], digits[digit, word, i]
                for j in range(n):
                    same[j] &= ~(row[j] ^ first)
            for j in range(n):
                together[j] += np.int32(_ones(same[j]))
        out = consensus[i]
        for j in range(n):
            out[j] = np.float32(together[j]) / max(np.float32(both[j]), np.float32(1))
        out[i] = 1
    return consensus


def consensus_matrix(labels: np.ndarray) -> np.ndarray:
    """Times together over times drawn together, from labels (resample, sample); 0 for a pair never drawn together."""
    drawn = labels != NOT_DRAWN
    places = range(max(int(labels.max(where=drawn, initial=0)).bit_length(), 1))
    return _share_together(_as_bits(drawn), np.array([_as_bits(labels & (1 << place) > 0) for place in places]))


@kernel
def percent_histogram(consensus: np.ndarray) -> np.ndarray:
    """Entries below the diagonal, counted by the least whole percentage that is no smaller than they are."""
    counts = np.zeros((4, 101), np.int64)
    for i in range(len(consensus)):
        for j in range(i):
            # Four tallies, because most neighbors fall in the same bin and would wait for each other.
            counts[j & 3, np.uint64(consensus[i, j] * np.float32(100) + np.float32(0.9999))] += 1
    return counts.sum(axis=0)
