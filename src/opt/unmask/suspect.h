/* suspect.h: signs of the kinds of obfuscation that are not removed. They only lead to a comment. */
#pragma once
#include "ir/ir.h"
#include "load/image.h"

bool suspect_virtualiser(const Func *f, const Image *image);
bool suspect_packer(const Func *f, const Image *image);
