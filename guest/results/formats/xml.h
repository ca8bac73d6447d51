/* xml.h: what the readers of XML reports share. */
#pragma once

#include <expat.h>

#include "base/span.h"

/* Expat keeps memory for each open element. Real reports nest a few deep. */
#define XML_MAX_DEPTH 64

/* Makes a parser in *reader, for the caller to free, and gives its handlers that address: so
 * it is the first member of their state. It stops at a DTD, and no entity is ever expanded. */
void xml_parser_new(XML_Parser *reader);

/* Repairs the document as it goes. False if it is not well-formed even so. */
bool xml_parse(XML_Parser parser, struct span xml);

/* Empty if there is none. */
struct span xml_attribute(const char **attributes, const char *name);

/* The document from the name of its root element on, or nothing. */
struct span xml_root(struct span xml);
