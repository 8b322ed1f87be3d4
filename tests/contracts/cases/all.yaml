clinical: all_clinical.tsv
expression: {path: all_expression.tsv, scale: log2}
