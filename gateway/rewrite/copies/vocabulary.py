"""What common words of schemas signal. Words are in the singular, with short forms written out."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Words for the kind of a value, which say little about its subject.
KINDS = {
    word: kind
    for kind, words in {
        "id": "id key pk fk sk uid uuid guid ref reference",
        "code": "code abbr abbreviation iso",
        "number": "number",
        "name": "name",
        "text": "text txt",
        "time": "date time timestamp datetime dttm dtm tstamp tm when utc",
        "flag": "flag flg fl ind indicator yn bool was",
        "amount": "amount value val total tot ttl",
        "count": "count ct n",
    }.items()
    for word in words.split()
}
CLASHING_KINDS = tuple(map(_words, ("id name", "code name", "id amount", "id count", "amount count")))

# In a copy's column name but not in the source's: other values, whatever else the names share.
MASKING = _words(
    """hash hashed sha mask masked redacted anon anonymous anonymized anonymised pseudo pseudonym
    pseudonymized obfuscated scrambled tokenized encrypted prefix suffix domain initial bucket bucketed bin
    binned bracket rounded approx approximate truncated trunc decile quartile quintile percentile surrogate
    normalized normalised adjusted adj cumulative running rolling ytd mtd"""
)
# Added to the source's whole name, they make it a function of that column, or a part of it.
DERIVING = _words(
    """band range group grp category segment rank ratio rate share index label description zone length size
    digit short clean cleaned lower upper delta change diff growth remaining outstanding unpaid overdue late
    failed completed approved rejected pending active valid invalid error successful overtime billable
    discounted taxable weighted converted equivalent lifetime"""
)
# No column can be computed from another by these, so a copy that adds one only describes it better.
DESCRIBING = _words("home work office personal mobile cell primary current annual yearly")

# Of table and schema names.
PUBLISHED = _words(
    """dim dimension fact fct agg aggregate aggregated rollup summary rpt reporting mart datamart dm dw dwh
    edw warehouse analytic bi curated published pub gold silver vw mv"""
)
MODELLED = _words("dim dimension fact fct d f")
LAYERS = PUBLISHED | _words(
    """sum stat metric report analysis stg staging stage raw src ods core base bronze tbl tb table t d f v
    view master mstr mst detail dtl hdr header info data list lookup lkp ref copy all record"""
)
PERIODS = {
    word: grain
    for grain, words in {
        "minute": "minute",
        "hour": "hour hourly hr",
        "day": "day daily dly",
        "week": "week weekly wk wkly",
        "month": "month monthly mo mth mon mthly",
        "quarter": "quarter quarterly qtr",
        "year": "year yearly annual",
    }.items()
    for word in words.split()
}
OTHER_DATA = _words(
    """old backup bak bkp snapshot snap frozen archive archived arch legacy deprecated obsolete previous
    prev prior test testing sample sampled synthetic fake mock dummy demo sandbox scratch tmp temp draft
    forecast budget planned projected predicted simulated simulation scenario target proposed"""
)

# Of columns.
BIRTH = _words("birth birthday birthdate born")
PERSONAL = BIRTH | _words(
    """email mail phone telephone mobile fax ssn social passport license licence iban card pan ip address
    street zip postal postcode surname salary password"""
)
NAME_PARTS = _words("first last middle full given family display")
DIGESTS = _words("hash digest checksum md sha fingerprint token uuid guid signature etag secret")
BOOKKEEPING = _words("etl elt load loaded batch ingested ingestion synced refreshed extracted dbt dw dwh")
UPKEEP = _words("updated modified changed edited deleted")
LESSER_TIMES = _words("created inserted loaded end ended finished closed due expiry expire until to")
INTENSIVE = _words("price rate score rating percent ratio age speed temperature level balance latency salary")
COMMONPLACE = _words(
    """status type title description note created updated modified active email phone address city state
    country region zip postal first last category"""
)
PLACEHOLDERS = {"", "not set", "not given"} | _words(
    "n/a na unk unknown none null missing blank undefined unspecified unassigned uncategorized uncategorised"
)
PRESENCE = _words("response sample observation recorded reported measured")
NEGATIONS = _words("not no non never out off without exempt excluded free")
# They say which way a thing goes, and a copy can add one to a label without changing its values.
DIRECTIONS = _words(
    "billing shipping ship delivery origin source pickup destination dropoff from to inbound outbound"
)
SYNONYMS = (_words("status state stage"), _words("type kind category class"))
ENDS_OF_A_ROUTE = (_words("from origin source pickup"), _words("to destination dest dropoff"))
