clinical: tpm_clinical.tsv
expression: {path: tpm_expression.tsv, scale: linear}
