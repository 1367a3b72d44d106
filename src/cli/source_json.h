/* source_json.h: decompiled functions as JSON. */
#pragma once
#include "cli.h"

json_t *definition_json(const DecantDefinition *definition);
json_t *source_json(const DecantSource *source);
