import pytest

import hnsc_dist as hd
from hnsc_dist.cube.describe import accounting
from hnsc_dist.cube.variant_table import stored_variants

CLINICAL = "patient\nS1\nS2\n"
HEADER = "sample\tgene\teffect\tpos\talt\tMutation_Status\tFILTER\n"


def variants(ingest_files, text, options=""):
    cube = ingest_files(f"clinical: c.txt\nmutations: {{path: m.txt{options}}}", c__txt=CLINICAL, m__txt=text)
    return cube, stored_variants(cube).astype(object).to_numpy().tolist()


def test_rows_that_are_no_somatic_call_are_listed_and_their_samples_stay_sequenced(ingest_files):
    rows = [
        "S1\tA\tSilent\t1\tT\tSomatic\tPASS",
        "S1\tB\tmissense\t2\tT\t\twga;nonpreferredpair",
        "S1\tB\tmissense\t2\tG\tUnknown\t.",
        "S1\tB\tstopgain\t2\tG\tSOMATIC\tpass",
        "S2\tC\tmissense\t3\tT\tGERMLINE\tPASS",
        "S2\tC\tmissense\t4\tT\tSomatic\toxog,wga",
    ]
    text = HEADER + "\n".join(rows)
    cube, kept = variants(ingest_files, text)
    assert kept == [["S1", "A", "silent", 1, 0], ["S1", "B", "missense", 2, 0], ["S1", "B", "nonsense", 2, 0]]
    assert hd.cohort(cube).mutations.to_numpy().tolist() == [[0, 1, 0], [0, 0, 0]]
    assert accounting(hd.cohort(cube)).set_index("name")["reason"].to_dict() == {
        "m.txt, line 4": "the same variant is on another line",
        "m.txt, line 6": "not a somatic mutation: germline",
        "m.txt, line 7": "failed the caller's filter: oxog",
    }
    assert len(variants(ingest_files, text, ", keep: [Germline, oxog]")[1]) == 5


def test_a_file_with_nothing_left_is_refused(ingest_files):
    with pytest.raises(hd.UserError, match=r"every variant is left out \(failed the caller's filter: LowQ.*keep:"):
        variants(ingest_files, HEADER + "S1\tA\tmissense\t1\tT\t\tLowQ\n")


def test_rows_without_a_place_may_be_two_variants(ingest_files):
    assert len(variants(ingest_files, "sample,gene,effect\nS1,TTN,missense\nS1,TTN,missense\n")[1]) == 2


def test_positions_as_r_and_spreadsheets_write_them(ingest_files):
    text = HEADER + "".join(f"S1\tA\tsilent\t{place}\n" for place in ("1e+05", "7,577,120", "7577121.0"))
    assert [row[3] for row in variants(ingest_files, text)[1]] == [100_000, 7_577_120, 7_577_121]


def test_annovar_columns(ingest_files):
    text = (
        "Chr\tStart\tRef\tAlt\tFunc.refGene\tGene.refGene\tExonicFunc.refGene\tAAChange.refGene\tSample\n"
        "17\t10\tC\tT\texonic\tTP53\tnonsynonymous SNV\tTP53:NM_1:exon8:c.G818A:p.R273H,TP53:NM_2:exon4:p.R141H\tS1\n"
        "9\t20\tC\tT\tsplicing\tCDKN2A;CDKN2B\t.\t.\tS1\n7\t30\tC\tT\tintronic\tEGFR\t.\t.\tS1\n"
    )
    assert variants(ingest_files, text)[1] == [
        ["S1", "CDKN2A", "splice", 20, 0],
        ["S1", "EGFR", "noncoding", 30, 0],
        ["S1", "TP53", "missense", 10, 273],
    ]


def test_icgc_rows_of_one_variant_give_its_worst_effect(ingest_files):
    text = (
        "icgc_donor_id,icgc_sample_id,chromosome_start,mutation_type,consequence_type,aa_mutation,gene_affected\n"
        "S1,SA1,10,single base substitution,exon_variant,,A\nS1,SA1,10,single base substitution,stop_gained,R5*,A\n"
    )
    assert variants(ingest_files, text)[1] == [["S1", "A", "nonsense", 10, 5]]
