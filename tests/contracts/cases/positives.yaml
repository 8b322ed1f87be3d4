clinical: positives_clinical.tsv
expression: {path: positives_expression.tsv, scale: log2}
