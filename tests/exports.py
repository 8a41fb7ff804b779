"""Builds ReqIF as a requirements tool exports it."""

from xml.sax.saxutils import quoteattr

STRINGS = ("ReqIF.ForeignID", "ReqIF.Name", "ReqIF.ChapterName", "Status", "Limit", "Verification Method")


def export(objects, outline=None, links=(), salt="a", day=1):
    """Objects are {key: {attribute: value}}, with `type` for the type's name. An outline is {key: outline}."""

    def named(key, name=""):
        return f'IDENTIFIER="{salt}-{key}" LAST-CHANGE="2026-01-{day:02}T00:00:00Z"' + f' LONG-NAME="{name}"' * bool(
            name
        )

    def ref(role, tag, key):
        return f"<{role}><{tag}-REF>{salt}-{key}</{tag}-REF></{role}>"

    def form(name):
        return "XHTML" if name == "ReqIF.Text" else "STRING"

    def definition(kind, name):
        tag, datatype = (
            f"ATTRIBUTE-DEFINITION-{form(name)}",
            ref("TYPE", f"DATATYPE-DEFINITION-{form(name)}", form(name)),
        )
        return f"<{tag} {named(kind + name.replace(' ', ''), name)}>{datatype}</{tag}>"

    def value(kind, name, text):
        defined = ref("DEFINITION", f"ATTRIBUTE-DEFINITION-{form(name)}", kind + name.replace(" ", ""))
        if form(name) == "STRING":
            return f"<ATTRIBUTE-VALUE-STRING THE-VALUE={quoteattr(text)}>{defined}</ATTRIBUTE-VALUE-STRING>"
        body = f'<THE-VALUE><div xmlns="http://www.w3.org/1999/xhtml">{text}</div></THE-VALUE>'
        return f"<ATTRIBUTE-VALUE-XHTML>{defined}{body}</ATTRIBUTE-VALUE-XHTML>"

    def spec_object(key, given):
        kind = given.get("type", "Requirement")
        values = "".join(value(kind, name, text) for name, text in given.items() if name != "type")
        typed = ref("TYPE", "SPEC-OBJECT-TYPE", kind)
        return f"<SPEC-OBJECT {named(key)}>\n  <VALUES>{values}</VALUES>\n  {typed}</SPEC-OBJECT>\n"

    def children(tree):
        nodes = (
            f"<SPEC-HIERARCHY {named('h' + key)}>{ref('OBJECT', 'SPEC-OBJECT', key)}{children(below)}</SPEC-HIERARCHY>"
            for key, below in tree.items()
        )
        return f"<CHILDREN>{''.join(nodes)}</CHILDREN>" if tree else ""

    types = "".join(
        f"<SPEC-OBJECT-TYPE {named(kind, kind)}><SPEC-ATTRIBUTES>"
        + "".join(definition(kind, name) for name in (*STRINGS, "ReqIF.Text"))
        + "</SPEC-ATTRIBUTES></SPEC-OBJECT-TYPE>"
        for kind in ("Requirement", "Information")
    )
    relations = "".join(
        f"<SPEC-RELATION {named(source + target)}>{ref('SOURCE', 'SPEC-OBJECT', source)}"
        f"{ref('TARGET', 'SPEC-OBJECT', target)}{ref('TYPE', 'SPEC-RELATION-TYPE', 'link')}</SPEC-RELATION>"
        for source, target in links
    )
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<REQ-IF xmlns="http://www.omg.org/spec/ReqIF/20110401/reqif.xsd">
<THE-HEADER><REQ-IF-HEADER IDENTIFIER="{salt}-header"><CREATION-TIME>2026-01-{day:02}T00:00:00Z</CREATION-TIME>
<REQ-IF-TOOL-ID>tool</REQ-IF-TOOL-ID><REQ-IF-VERSION>1.0</REQ-IF-VERSION><SOURCE-TOOL-ID>tool</SOURCE-TOOL-ID>
<TITLE>Rover</TITLE></REQ-IF-HEADER></THE-HEADER>
<CORE-CONTENT><REQ-IF-CONTENT>
<DATATYPES><DATATYPE-DEFINITION-STRING {named("STRING")} MAX-LENGTH="999"/><DATATYPE-DEFINITION-XHTML {named("XHTML")}/>
</DATATYPES><SPEC-TYPES>{types}<SPEC-RELATION-TYPE {named("link", "Satisfies")}/>
<SPECIFICATION-TYPE {named("module")}/></SPEC-TYPES>
<SPEC-OBJECTS>
{"".join(spec_object(*each) for each in objects.items())}</SPEC-OBJECTS>
<SPEC-RELATIONS>{relations}</SPEC-RELATIONS>
<SPECIFICATIONS><SPECIFICATION {named("rover", "Rover")}>{ref("TYPE", "SPECIFICATION-TYPE", "module")}
{children(outline or {key: {} for key in objects})}</SPECIFICATION></SPECIFICATIONS>
</REQ-IF-CONTENT></CORE-CONTENT></REQ-IF>
"""


def shall(name, text="It shall work.", **others):
    return {"ReqIF.ForeignID": name, "ReqIF.Text": text, **others}


OBJECTS = {
    "power": {"ReqIF.ForeignID": "1", "ReqIF.ChapterName": "Power"},
    "note": {"type": "Information", "ReqIF.ForeignID": "2", "ReqIF.Text": "The bus is unregulated."},
    "top": shall("PWR", "The rover shall keep within its power."),
    "load": shall("PWR-1", "<p>The rover shall draw at most <b>100 W</b>.</p>", Status="Draft")
    | {"ReqIF.Name": "Load"},
    "bus": shall("PWR-2", "The bus shall stay at 20 V or above."),
    "cover": shall("OPS-1", "=1+1 shall be covered.", Limit="3 d") | {"Verification Method": "Test"},
}
OUTLINE = {"power": {"note": {}, "top": {"load": {}, "bus": {}}}, "cover": {}}
ROVER = export(OBJECTS, OUTLINE, [("cover", "load")])
