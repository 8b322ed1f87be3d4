"""The 14-pair signature as its paper prints it."""

from hnsc_dist.methods.gene_pairs.model import Pair, PairModel

_FORMULA = (
    ("ARHGAP15", "CTSG", -0.0415),
    ("BTK", "CCR7", -0.0015),
    ("BTK", "CTSG", -0.0371),
    ("CAMK2A", "CLEC6A", -0.0728),
    ("CAMK2A", "MASP1", -0.1534),
    ("CCL17", "SEMA3A", 0.0241),
    ("CDKN2A", "CLTC", 0.1431),
    ("DUSP16", "TRIM6", 0.1202),
    ("IKBKB", "TRIB3", 0.0069),
    ("MASP1", "SEMA3A", 0.00325),
    ("MASP1", "TRIM6", 0.0727),
    ("ORAI1", "SUGT1", 0.0751),
    ("SEMA3A", "SLAMF1", -0.0662),
    ("STAP2", "TRIB3", 0.1548),
)

# The paper gives neither the pairs' frequencies nor a cut-off, so an unmeasured pair counts as a half.
PUBLISHED = PairModel(
    source=(
        "The formula printed in 'Development and validation of a fourteen-innate immunity-related gene pairs signature "
        "for predicting prognosis head and neck squamous cell carcinoma'. It was fitted on half of TCGA-HNSC, so its "
        "accuracy on those patients is not held out."
    ),
    pairs=[Pair(first=first, second=second, weight=weight, share=0.5) for first, second, weight in _FORMULA],
    cutoff=None,
)
