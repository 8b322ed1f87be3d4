"""The terms that a report explains where they stand, and the titles of its columns."""

import re
from typing import NamedTuple


class Term(NamedTuple):
    name: str
    pattern: str
    """How it is spelled in a sentence, or in a column's title."""
    meaning: str


TERMS = (
    Term(
        "Activation state",
        r"[Aa]ctivation states?",
        "Whether a tumor's expression looks as if a driver's pathway were switched on, even where the gene itself is "
        "not altered.",
    ),
    Term(
        "Adjusted Rand index",
        r"[Aa]djusted Rand index",
        "How far two groupings put the same patients together: 0 is chance, and 1 is identity.",
    ),
    Term(
        "AUC",
        r"AUC",
        "The chance that a score ranks a case above a control: 0.5 is a coin toss, and 1 is perfect. A time-dependent "
        "AUC sets the patients with an event by that time against those without.",
    ),
    Term(
        "Bayesian network",
        r"Bayesian networks?",
        "Links between genes whose expression goes together in a way that the other genes do not explain. Support is "
        "the share of resamples with that link.",
    ),
    Term(
        "Bicluster",
        r"[Bb]iclusters?",
        "Some drivers and some targets, such that those drivers move those targets alike.",
    ),
    Term(
        "Branch",
        r"[Bb]ranch(?:es)?",
        "A set of immune gene interactions whose expression rises and falls together across tumors. Patients in whom "
        "it is high are network-positive.",
    ),
    Term(
        "Bridge gene",
        r"[Bb]ridge genes?",
        "A gene that lies, in the interaction network, close both to a community and to the immune genes that go with "
        "that community.",
    ),
    Term(
        "Brier score",
        r"Brier",
        "The mean squared error of predicted chances of survival. Lower is better, and guessing a half scores 0.25.",
    ),
    Term(
        "C",
        r"(?:Harrell's|Uno's|[Hh]eld-out|[Cc]linical) C|C(?= =| of )",
        "The concordance index: of two patients, how often the model gives the higher risk to the one whose event "
        "comes first. 0.5 is a coin toss, and 1 is perfect. Harrell's is the usual one; Uno's depends less on "
        "the length of follow-up.",
    ),
    Term(
        "Calibration",
        r"[Cc]alibration|Predicted against observed risk",
        "Whether predicted risks come true: of the patients who are given a risk of 30%, about 30% should have the "
        "event.",
    ),
    Term(
        "Cell state",
        r"[Cc]ell states?",
        "A cluster of cells on the genes of one gene set. Unlike with cell types, the number of clusters is chosen, "
        "not found.",
    ),
    Term(
        "Clinical model",
        r"[Cc]linical model",
        "A Cox model of the clinical variables alone: the study's covariates, by default age, stage and HPV status. "
        "An omics model is useful only if it does better.",
    ),
    Term(
        "Community",
        r"[Cc]ommunit(?:y|ies)",
        "A set of genes that interact and are expressed together. Its module score sums up their expression in a "
        "tumor.",
    ),
    Term(
        "Consensus",
        r"[Cc]onsensus",
        "The tumors are clustered many times, each time leaving some out. The consensus of two tumors is how often "
        "they fell in one cluster.",
    ),
    Term(
        "Continuum",
        r"[Cc]ontinuum",
        "Groups that are found again in separate halves of the cohort, but shade into each other. They are useful "
        "labels, and tumors near a border could go either way.",
    ),
    Term(
        "DEG",
        r"DEGs?",
        "A differentially expressed gene: one that in this tumor is far above or below normal tissue or, without "
        "normal samples, the other tumors.",
    ),
    Term(
        "Distinct subtypes",
        r"(?:[Dd]istinct|stable) (?:subtypes|groups|clusters)",
        "Groups that are found again in separate halves of the cohort, with few tumors between them. They are also "
        "called stable.",
    ),
    Term(
        "Driver",
        r"[Dd]rivers?",
        "A gene, or a stretch of chromosome, whose alteration changes the expression of other genes, weighed by the "
        "signs that tumors select it. Being mutated often is not enough: long genes are, by chance.",
    ),
    Term(
        "Event",
        r"(?<=\d )events|Events",
        "What an endpoint waits for, such as death or progression. The number of events, more than that of patients, "
        "sets what a study can detect.",
    ),
    Term(
        "Gain",
        r"[Gg]ain over",
        "A model's C minus the clinical model's, in the same patients. If its interval includes 0, the model is not "
        "detectably better.",
    ),
    Term(
        "Gene pair",
        r"[Gg]ene[- ]pairs?",
        "Whether one gene is expressed below another in the same tumor. That needs no normalization, so it carries "
        "over between platforms.",
    ),
    Term(
        "Hazard ratio",
        r"[Hh]azard ratios?",
        "How many times as often the event occurs in one group as in another, or for each unit of a number. 1 is no "
        "difference.",
    ),
    Term(
        "Held-out",
        r"[Hh]eld[- ]out|[Oo]ut[- ]of[- ]fold",
        "Measured in patients who took no part in building the model. The cohort is cut into parts, called folds, and "
        "each is scored by a model that was built on the others.",
    ),
    Term(
        "Hill diversity",
        r"Hill(?:'s)? diversity|Hill(?=, )",
        "The number of equally large T-cell clones that would be as diverse. Order 2 weighs the large clones more "
        "than order 1.",
    ),
    Term(
        "In-sample",
        r"[Ii]n-sample",
        "Measured in the patients on whom the model was built. It flatters the model, often greatly.",
    ),
    Term(
        "Interval",
        r"95% intervals?",
        "The range of values that the data do not rule out. Such ranges hold the true value 19 times in 20.",
    ),
    Term(
        "Layer",
        r"[Ll]ayers?",
        "One kind of measurement of the tumors, such as expression, miRNA, methylation, copy number or mutations.",
    ),
    Term(
        "Ligand-receptor pair",
        r"[Ll]igand-receptor",
        "A signal's gene in one group of cells, and its receptor's in another. Their expression shows that the cells "
        "could communicate, not that they do.",
    ),
    Term(
        "Locus",
        r"[Ll]ocus",
        "Neighboring genes that are amplified or deleted together. The data cannot tell which of them acts.",
    ),
    Term(
        "Log-rank test",
        r"[Ll]og-rank",
        "The usual test of whether survival curves differ. It holds only if the groups were made without a look at "
        "survival.",
    ),
    Term(
        "Modularity",
        r"[Mm]odularity",
        "How many more of a network's links lie within its communities than chance would put there. 0 is none.",
    ),
    Term(
        "Mutation burden",
        r"[Mm]utation burden",
        "The number of variants that change a protein, in a tumor or in one of its pathways.",
    ),
    Term(
        "Odds ratio",
        r"[Oo]dds ratios?",
        "Above 1, two alterations occur together more often than expected; below 1, they tend to exclude each other.",
    ),
    Term(
        "Permutation",
        r"[Pp]ermutations?",
        "Running the whole search again on shuffled data, to see how good a result chance alone gives.",
    ),
    Term(
        "Pseudotime",
        r"[Pp]seudotime",
        "An ordering of cells by how far their expression is from a chosen start. It is likeness, not measured time.",
    ),
    Term(
        "q",
        r"q(?= ?[=<])|^q$|[Ff]alse discovery rate",
        "A p-value that is corrected for the number of tests. Among the results with q of 0.05 or less, about one in "
        "twenty at most is expected to be false: that is the false discovery rate.",
    ),
    Term(
        "Random sets",
        r"[Rr]andom sets",
        "Sets of as many expressed genes, drawn at random. In some cancers nearly any set goes with survival, so a "
        "signature says something particular only if it beats these.",
    ),
    Term(
        "Regulon",
        r"[Rr]egulons?",
        "A transcription factor's known target genes. Its activity is how far they stand out in a group of cells.",
    ),
    Term(
        "SGA",
        r"SGAs?",
        "A somatic genome alteration: a mutation that changes a protein, an amplification or a deep deletion.",
    ),
    Term(
        "Silhouette",
        r"[Ss]ilhouette",
        "How much nearer tumors are to their own cluster than to the next, from -1 to 1.",
    ),
    Term("ssGSEA", r"ssGSEA", "A score of how highly one tumor expresses a gene set, relative to its other genes."),
    Term("SVM, SVR", r"SV[MR]", "A support vector machine, which learns classes, and its form for predicting numbers."),
    Term("Target", r"[Tt]argets?", "A gene whose expression is higher or lower in the tumors that carry a driver."),
)
# A group's number is that of its term, from 1.
SPELLINGS = re.compile(r"\b(?:" + "|".join(f"({term.pattern})" for term in TERMS) + r")\b")

_COLUMN_TITLES = {
    "adjusted_rand_index": "Adjusted Rand index",
    "alone": "Found by it alone",
    "auc": "AUC",
    "between_groups": "Variance between groups",
    "c_index": "Harrell's C",
    "calinski_harabasz": "Calinski-Harabasz index",
    "cv": "Variation",
    "cv_other_genes": "Variation of other genes",
    "edge_auc": "AUC on held-out links",
    "elsewhere": "Share elsewhere",
    "event": "Alteration",
    "excess": "Excess over other lines",
    "excess_matched": "Excess of matched genes",
    "expected": "Expected by chance",
    "gain": "Gain over clinical",
    "gene_a": "Gene",
    "gene_b": "Other gene",
    "high": "95% interval, to",
    "hill_1": "Hill, order 1",
    "hill_1_even": "Hill, equal numbers",
    "hill_2": "Hill, order 2",
    "in_group": "Share in the group",
    "in_lineage": "Share in the lineage",
    "k": "Number of groups",
    "low": "95% interval, from",
    "mean_auc": "Mean AUC",
    "mean_r": "Mean correlation",
    "mean_r_random": "Of random genes",
    "mirna": "miRNA",
    "need_matched": "Need of matched genes",
    "of": "List",
    "other_mean": "Mean of the rest",
    "overlap": "Genes shared",
    "p": "p",
    "p_crossing": "p of a clean cut",
    "p_given_hpv": "p, given HPV",
    "p_paper": "p by the paper's procedure",
    "p_proportional": "p of proportional hazards",
    "p_random": "p against random sets",
    "p_valley": "p of the valley",
    "partial_r": "Partial correlation",
    "q": "q",
    "q_random": "q against random sets",
    "r": "Held-out correlation",
    "r_in_sample": "In-sample correlation",
    "rho": "Correlation",
    "rho_within_types": "Correlation within types",
    "set": "Gene set",
    "share_expanded": "Share in clones of two or more",
    "shown": "Shown as",
    "size": "Genes in the set",
    "smallest": "Smallest group",
    "t": "t statistic",
    "without": "Found without it",
}


def column_title(name: str) -> str:
    """A name with a capital in it is the user's own, or a title already."""
    if name in _COLUMN_TITLES or not name.islower():
        return _COLUMN_TITLES.get(name, name)
    return name.replace("_", " ").capitalize()
