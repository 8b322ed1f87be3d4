import hnsc_dist as hd

STUDY = "cancer: HNSC\nclinical: c.tsv\nmutations: m.maf\n"
HEADER = "Hugo_Symbol\tVariant_Classification\tTumor_Sample_Barcode\tStart_Position\tHGVSp_Short\n"
MAF = HEADER + (
    "TP53\tMissense_Mutation\tB\t7577120\tp.R273H\n"
    "TTN\tSilent\tA\t179400000\tp.L100L\n"
    "NSD1\tsplice_region_variant&stop_gained\tA\t\t.\n"
)


def rows_of(cohort):
    return cohort.variants().astype(object).to_numpy().tolist()


def test_the_cube_keeps_each_variants_effect_and_place(ingest_files):
    cohort = hd.cohort(ingest_files(STUDY, c__tsv="patient\tage\nA\t50\nB\t60\n", m__maf=MAF))
    assert rows_of(cohort) == [
        ["A", "NSD1", "nonsense", 0, 0],
        ["A", "TTN", "silent", 179400000, 100],
        ["B", "TP53", "missense", 7577120, 273],
    ]
    assert rows_of(cohort.select(cohort.patients == "B")) == [["B", "TP53", "missense", 7577120, 273]]


def test_variants_follow_their_patients_when_a_study_is_added(ingest_files, tmp_path):
    before = rows_of(hd.cohort(ingest_files(STUDY, c__tsv="patient\tage\nA\t50\nB\t60\n", m__maf=MAF)))
    (tmp_path / "c.tsv").write_text("patient\tage\n0\t70\n")
    (tmp_path / "m.maf").write_text(HEADER + "AKT1\tIn_Frame_Del\t0\t5\tp.E17del\n")
    cube = hd.ingest(tmp_path / "study.yaml", tmp_path / "cube", add=True)
    assert rows_of(hd.cohort(cube)) == [["0", "AKT1", "in-frame", 5, 17], *before]
