#include "guest/results/formats/xml.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "guest/results/formats/line.h"
#include "guest/results/formats/xml_repair.h"

static void on_doctype(void *context, const char *name, const char *system_id,
                       const char *public_id, int has_subset)
{
    (void)name, (void)system_id, (void)public_id, (void)has_subset;
    XML_Parser *parser = context;
    XML_StopParser(*parser, XML_FALSE);
}

void xml_parser_new(XML_Parser *reader)
{
    *reader = XML_ParserCreate("UTF-8");
    if (*reader == NULL)
        abort();
    XML_SetUserData(*reader, reader);
    XML_SetStartDoctypeDeclHandler(*reader, on_doctype);
}

bool xml_parse(XML_Parser parser, struct span xml)
{
    xml = span_trim(text_skip_bom(xml));
    /* Expat starts a tag again with each piece of it, so small ones are gathered. */
    AUTO_BUF repaired = BUF_INIT(4 * MIB);
    for (struct span piece; xml_repair_next(&xml, &piece);) {
        buf_add(&repaired, piece);
        if (repaired.len < MIB)
            continue;
        if (XML_Parse(parser, repaired.data, (int)repaired.len, XML_FALSE) != XML_STATUS_OK)
            return false;
        buf_truncate(&repaired, 0);
    }
    return XML_Parse(parser, buf_str(&repaired), (int)repaired.len, XML_TRUE) == XML_STATUS_OK;
}

struct span xml_attribute(const char **attributes, const char *name)
{
    for (size_t i = 0; attributes[i] != NULL; i += 2) {
        if (strcmp(attributes[i], name) == 0)
            return span_of(attributes[i + 1]);
    }
    return span_of(NULL);
}

struct span xml_root(struct span xml)
{
    for (struct span skipped; span_take_field(&xml, '<', &skipped);) {
        if (span_skip(&xml, "!--"))
            xml = line_after(xml, "-->");
        else if (!span_starts(xml, "?") && !span_starts(xml, "!"))
            break;
    }
    return xml;
}
