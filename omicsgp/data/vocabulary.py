"""The words by which labs name things. Each pattern must match a whole name."""

import re
from collections.abc import Sequence
from functools import lru_cache

from omicsgp.taxonomy.lineages import is_lineage

GLANCE = 200  # names that are enough to judge a table by
_UNIT_IN_BRACKETS = re.compile(r"[(\[][^()\[\]]*.$")
_PUNCTUATION = re.compile(r"[\W_]+")


@lru_cache(maxsize=10_000)  # a heading is held against many sets of words
def bare(name: str, with_unit: bool = False) -> str:
    if name.endswith((")", "]")) and not with_unit:
        name = _UNIT_IN_BRACKETS.sub("", name) or name
    return _PUNCTUATION.sub("", name).lower()


class Words:
    """A set of headings, matched whatever their case, punctuation or unit."""

    def __init__(self, *patterns: str) -> None:
        self.pattern = re.compile("|".join(patterns))

    def __or__(self, other: "Words") -> "Words":
        return Words(self.pattern.pattern, other.pattern.pattern)

    def __contains__(self, name: str) -> bool:
        return bool(self.pattern.fullmatch(bare(name)))


_ID = r"(ids?|no|nr|num|number|code|names?|identifier)"

_SAMPLE = (
    rf"(client|parent|lab)?(samples?|specimen){_ID}?|ids?|(raw)?file(name)?|client{_ID}"
)

_SUBJECT = (
    r"(host)?(subj(ect)?|patient|participant|individual|donor|person|volunteer|family"
    rf"|household|infant|child|mother|twin|animal|mouse|rat|cage|litter){_ID}?|pid"
)

_FEATURE = (
    rf"(features?|z?otus?|asvs?|taxon|taxa|clade|metabolites?|compounds?|peak){_ID}?"
    r"|biochemical(name)?|chemicalname|lipid(s|name|molec)?|analyte|sequence"
)

_MZ = r"(row|average|med)?mz(med)?|mass"

_RT = r"(row|average|med)?(rt|retentiontime|rettime)(med|min|sec|inseconds|inminutes)?"

_READ_DEPTH = (
    r"(read|sequencing|seq)depth|read(count|number)s?|lib(rary)?size"
    r"|((n|no|num|number|total|raw|clean|filtered)(of)?)?reads"
)

SAMPLE_ID = Words(_SAMPLE)

READ_DEPTH = Words(_READ_DEPTH)

SUBJECT = Words(_SUBJECT)

BATCH = Words(
    r"(seq(uencing)?|(dna)?extraction|pcr|ms|analytical)?"
    rf"(batch|plate|lane|run|flowcell|kit|study|cohort|cent(er|re)|lab){_ID}?"
)

FEATURE_ID = Words(_FEATURE)

FEATURE_NAME = Words(
    r"(metabolite|compound|chemical|biochemical|feature)?name|biochemical|metabolites?"
)

COUNTER = Words(r"|x|x1|v1|no|nr|n|index|row|rownumber|unnamed0")

MZ, RT = Words(_MZ), Words(_RT)

LINEAGE = Words(r"taxonomy|taxon|(consensus)?lineage|classification")

LEVEL = Words(r"(taxonomy|tax|taxon)?(lvl|level|rank)(code|type)?")

TOTAL = Words(
    r"(grand|row|column|col)?(totals?|sums?)(of)?(reads|seq(uence)?s|counts?|abundance)?"
)

SUMMARY = Words(r"average|avg|mean|median|stdev|std|sd|r?sd|cv|min|max")

AVERAGE = re.compile(r"(average|avg|mean|median)([ _:(].*)?", re.IGNORECASE)

# Facts about a sample that are no measurement of its omics.
BOOKKEEPING = Words(
    _SAMPLE,
    _SUBJECT,
    r"(host)?(age(in|at)?(years?|yrs?|months?|weeks?|days?)?|ageat[a-z]+|sex|gender)",
    r"(host)?bmi(kgm2?)?|notes?|comments?|remarks?",
    rf"(plate|sample)?barcode|wellposition|(sample|injection)volume|injection{_ID}",
    r"(host|body)?(weight|height)(kg|g|cm|m)?",
    rf"(batch|plate|well|box|lane|lot|run|site|cent(er|re)|study|cohort|visit){_ID}?",
    r"(sample|injection|inj|run|acquisition|analytical)?order|injection|replicate",
    r"(run|collection|sampling|sample|visit|study|birth|draw|extraction|analysis)?"
    r"(day|week|month|year|date|time|timepoint)s?|date[a-z]*|dob",
    r"qc|isqc|(sample|file)type|label|class|group|diagnosis|status|outcome|treatment",
    _READ_DEPTH,
    r"depth",
)

# Facts about a feature, which may be numbers and so look like a sample.
ANNOTATION = Words(
    _FEATURE,
    _MZ,
    _RT,
    r"(mz|rt)(min|max)|ri|npeaks|ccs|charge|(exact|neutral|monoisotopic)mass|mw",
    r"(row|alignment|comp|chem|chemical|lib|ncbitax|cladetax|tax|taxonomy|pubchem)id",
    r"cas(number|no)?|pubchem|chemspider|kegg|hmdb|adduct(type)?|formula|units?",
    r"(pathway)?sortorder|success|fill|confidence|score|lod|loq|description|comments?",
    r"fold(change)?|log2?fc|[pq]val(ue)?|padj|fdr|tstat|anova|calcmw|area|height",
    r"(annot)?deltamass",
    r"domain|kingdom|phylum|class|order|family|genus|species|strain|taxonomy",
)

CHEMISTRY = Words(
    _MZ, r"masstocharge|(chemical|molecular)?formula|smiles|inchi(key)?|(chem|comp)id"
)

# What a tool may give for each compound or sample. The earliest is the one to read.
QUANTITIES = (
    r"normali[sz]ed( abundance| area| intensity)?",
    r"(total |peak )?area",
    r"(raw )?abundance|raw|(final |calc\.? )?conc(\.|entration)?|amount|resp(\.|onse)",
    r"(peak )?height|intensity",
    r"rt|ret(ention|\.)? time|fwhm|(peak )?width|s/n|signal / noise"
    r"|symmetry|accuracy|score|m/?z",
)

# Single words, which may stand anywhere in the name of a metadata column.
# For a place in time or in a queue. Such a column is a number even if it repeats.
SEQUENTIAL = {"order", "injection", "inj", "storage", "stored", "date", "age"}

TECHNICAL = (SEQUENTIAL - {"age"}) | {
    *("batch", "plate", "tray", "rack", "chip", "run", "lane", "flowcell", "lot"),
    *("kit", "extraction", "prep", "library", "pcr", "primer", "shipment", "freezer"),
    *("sequencer", "instrument", "machine", "platform", "operator", "technician"),
    *("tube", "well", "haemolysis", "hemolysis", "haemolysed", "hemolyzed", "yield"),
    *("freeze", "thaw", "thawed", "freezethaw", "anticoagulant", "reagent"),
    *("cage", "tank", "litter"),
}

# How far a sample's signal was scaled, or its internal controls strayed.
SCALE_FACTOR = Words(
    r"(hybcontrol|med)?normscale\w*|anmlfractionused\w*|qcdeviation\w*"
)

CLINICAL = {
    "age",
    "bmi",
    "sex",
    "gender",
    "weight",
    "height",
    "score",
    "clin",
    "clinical",
    "meta",
    "pheno",
}

PLACES = {"site", "centre", "center", "hospital", "clinic", "country", "nationality"}


RAW_FILE = re.compile(r".+\.(fastq|fq|bam|cram)(\.gz)?", re.IGNORECASE)
UNDETECTED = re.compile(
    r"[\[(\"']*(?:"
    r"<\s*(l?lo[dq]|m?dl|[\d.,]+(e-?\d+)?)|n\.?[dq]\.?|n/[df]|b\.?l?l?o?[qd]\.?|bdl|l?lo[dq]"
    r"|not detected|below lo[dq]|ndef|[-–—.]"
    r"|filtered|missing|not (available|applicable|found|quantified)"
    r")[\])\"']*",
    re.IGNORECASE,
)

UNNAMED_TAXON = re.compile(
    r"|others?|.*(unclassified|unassigned|unknown|unidentified|uncultured).*",
    re.IGNORECASE,
)

SEQUENCE = re.compile(r"[ACGTN]{30,}|X?[0-9a-f]{32,40}")  # or the hash of one

UNIT = re.compile(r"[mµμunp]?(mol|g|M)(/\s*[mdµμuk]?[lg])?", re.IGNORECASE)

_TAXON = re.compile(
    r"(z?otu|asv|denovo|sgb|tax(on|a))[ _.-]?\w+"
    r"|[a-z]\w*(aceae|ales|bacter(ium|ia)?|coccus|bacillus|monas|ella|spira|vibrio"
    r"|myces|oides|clostridium)([ _.].*)?",
    re.IGNORECASE,
)

_CHEMICAL = re.compile(
    r".*([a-z]{2}(ate|ine|ose|ol|one|ide)|acid|\d:\d.*)\**(_\d+)?"
    r"|hmdb\d+|m\d+(\.\d+)?t\d+.*|x ?- ?\d+|\d+\.\d+[_/@]\d+\.?\d*"
    r"|.*\d\.\d+ ?(da|m/z|n|min|s)\b.*|(m/?z|rt)[ _]?\d+\.\d+.*",
    re.IGNORECASE,
)

# MetaCyc's pathways, KEGG's orthologues, enzymes and gene families.
_FUNCTION = re.compile(
    r"([\w+-]+-)?PWY\w*(-[\w+-]+)?|(ko:)?K\d{5}|(EC:?|ec:)\d+\.[\d.n-]+|(COG|PF|TIGR)\d{4,5}"
)


# Genes and transcripts in Ensembl, RefSeq, FlyBase, WormBase and TAIR.
GENE_ID = re.compile(
    r"(gene[:-])?(ENS[A-Z]{0,4}[GT]\d{11}|[NX][MR]_\d{6,}|FB(gn|tr)\d{7}|WBGene\d{8}"
    r"|AT[1-5CM]G\d{5})([._| ].*)?"
)

# Proteins in UniProt, Ensembl and RefSeq; also the first of a group.
ACCESSION = re.compile(
    r"((sp|tr)\|\w+|[OPQ]\d[A-Z\d]{3,4}\d|[A-NR-Z]\d([A-Z][A-Z\d]{2}\d){1,2}"
    r"|ENS[A-Z]{0,4}P\d{11}|[NXWY]P_\d{6,})([-.;,|_ ].*)?"
)

PROTEIN_HEADING = Words(
    r"(pg|majority|master)?protein(ids?|groups?|accessions?|names?)?|uniprot(id)?"
)

GENE_HEADING = Words(r"(ensembl|entrez)?(gene|transcript)id|entrez(id)?")

SYMBOL_HEADING = Words(
    r"(pg|external|entrez|hgnc|mgi|hugo)?(genes?(names?|symbols?)?|symbols?)"
)

_SYMBOL = re.compile(r"[A-Z][A-Z\d]{2,9}(-[A-Z\d]+)?|[A-Z][a-z]{1,6}\d[a-z\d]{0,4}")


def mostly(pattern: re.Pattern[str], names: Sequence[str]) -> bool:
    """Tell whether over half of the names match."""
    some = names[:: len(names) // GLANCE + 1]
    return 2 * sum(bool(pattern.fullmatch(name)) for name in some) > len(some)


def are_symbols(names: Sequence[str]) -> bool:
    """Tell whether names look like genes' symbols. A numbered series does not."""
    some = names[:: len(names) // GLANCE + 1]
    return (
        mostly(_SYMBOL, some)
        and len(set(map(shape, some))) > min(len(some) / 5, 10) + 1
    )


def is_taxon(name: str) -> bool:
    return bool(is_lineage(name) or SEQUENCE.fullmatch(name) or _TAXON.fullmatch(name))


def is_chemical(name: str) -> bool:
    return bool(_CHEMICAL.fullmatch(name)) and not is_taxon(name)


def are_functions(names: Sequence[str]) -> bool:
    return mostly(_FUNCTION, names)


def preference(quantity: str) -> int | None:
    """Return a quantity's position in QUANTITIES, or None if it is not there."""
    matches = (
        re.fullmatch(pattern, quantity.strip(), re.IGNORECASE) for pattern in QUANTITIES
    )
    return next((k for k, found in enumerate(matches) if found), None)


def kind_of_names(names: Sequence[str]) -> str | None:
    """Return `taxa` or `other`, if a good share of the names say so."""
    some = names[:: len(names) // GLANCE + 1]
    taxa, chemicals = sum(map(is_taxon, some)), sum(map(is_chemical, some))
    if 4 * max(taxa, chemicals) <= len(some):
        return None
    return "taxa" if taxa > chemicals else "other"


def shape(name: str) -> str:
    """Return what the names of one series share: `S01` and `S17` both give `S#`."""
    return re.sub(r"\d+", "#", name)
