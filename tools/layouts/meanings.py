"""What the declarations of the structs in src/cache/layout.h do not say. In C expressions, `x` points to the struct.

A field that is not mentioned here is handled by its type: a number is compared and kept as it is, and a VEC, a string
or a pointer to one of SINGLE is followed. Any other pointer keeps its function out of the cache, which a test reports.
"""

# Each group's tables are a C file of their own, since the private headers of different folders use the same names.
HEADERS = {
    "phases": ["engine/decompile.h", "engine/first_lift.h", "link/flow.h", "types/constraints.h"],
    "traces": ["shape/atlas.h"],
    "density": ["density/body.h"],
    "whole": ["engine/linked.h", "facts/data.h", "link/flow.h", "types/constraints.h"],
}
# This group's tables leave out nothing for being UNREAD.
COMPLETE = "whole"

# A pointer to one of these points to just one.
SINGLE = {"AddressFacts", "CType", "DataFacts", "FlowSummary", "Pattern", "Prototype", "Route", "Shape",
          "Signature", "TypeConstraints"}

COUNTS = {
    "CType.members": "x->count",
    "DataFacts.tile_places": "x->tiled",
    "DataObject.bytes": "x->stored",
    "Datum.bytes": "x->size",
    "Prototype.uses": "x->type->count",
    "Signature.params": "x->param_count",
    "Signature.results": "x->result_count",
    "Site.arguments": "x->argument_count",
    "Site.words": "x->word_count",
}

# The 64-bit fields, and lists, with these names hold addresses, which may move. So does an Origin.
ADDRESSES = {"address", "anchor", "callee", "callees", "features", "forwards_to", "place", "table", "table_reader",
             "target",
             "AddressFlow.offset", "Body.cleanups", "BodySource.cleanup_pusher", "CodeField.site", "Extent.end",
             "GuardedRange.end", "GuardedRange.pad", "GuardedRange.start", "Piece.last", "Trace.end",
             "Trace.entered", "Trace.seams", "Trace.stopped_at"}
# So does the first element of these arrays.
FIRST_ORIGINS = {"Node.in"}
# The 32-bit fields with these names hold an index in Facts.functions + 1.
FUNCTIONS = {"callee"}

# The work on a function only prints these strings, and keeps its variables' names from clashing with them.
NAMES = {"Datum.name", "FunctionFacts.name"}

# Which member of a union is there; and when a field is what its name says, and not a plain number.
CONDITIONS = {
    "AddressFlow.offset": "address_flow_is_absolute(x)",
    "FactRead.address": "x->kind != READ_THREAD_DATUM",
    "Node.in": "x->op == OP_ADDR",
    "Pattern.features": "!(*x >> 63)",
    "TypeLink.address": "x->kind == LINK_GLOBAL || x->kind == LINK_ADDRESS",
    "TypeLink.type": "x->kind == LINK_TYPED",
}

# Only the work on the function itself reads these, and not that on its callers.
OWN = {"FunctionFacts.hints", "FunctionFacts.route", "FunctionFacts.sites", "FunctionFacts.whereabouts",
       "Shape.blocks", "Shape.callees",
       "Shape.edges", "Shape.fields", "Shape.funclet_frame", "Shape.site_pops", "Shape.size", "Shape.unwindings"}

# The work on one function reads these only through the calls that keep a journal (base/journal.h), or not at all.
UNREAD = {
    "Facts": {"addresses", "data", "declared", "function_index", "functions"},
    "Func": {"signature"},
    "Image": {"build_id", "entries", "file", "file_size", "forms", "got", "hints", "imports", "journal", "modules",
              "needed", "path", "producers", "relocs", "sections", "segments", "start", "symbols", "unwind"},
    "ProgramOptions": {"cache", "notes", "recognised", "tally", "threads"},
    "Section": {"address", "alignment", "module", "size"},
    "Segment": {"address", "bytes", "file_offset", "size", "stored"},
    "ThreadBlock": {"address"},
    "WindowsDetails": {"forwarders", "handlers", "overlay", "pdb_path", "resources", "signature", "timestamp"},
}
