/* raw_data.h: raw code has one section. Once its functions are known, whatever lies between them is its data. */
#pragma once
#include "load/image.h"
#include "shape/discover.h"

void raw_data_divide(Arena *a, const ShapeVec *shapes, Image *image); /* gives a copy of an image new sections */
