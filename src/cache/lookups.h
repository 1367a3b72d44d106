/* lookups.h: the fingerprints of an image's answers. Private to src/cache. */
#pragma once
#include "base/journal.h"
#include "cache/fingerprint.h"

/* Opaque if the question is not one for the image. `bytes` is empty, in the arena that the result may use. */
Fingerprint lookups_ask(const Environs *around, const Image *image, Text *bytes, Question question);
