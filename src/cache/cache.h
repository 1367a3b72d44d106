/* cache.h: an open cache, as the phases (memo.h) and discovery (traces.h) take it. */
#pragma once
#include "cache/self.h"
#include "cache/store.h"

typedef struct {
    Store *store;
    Self self;
} Cache;
