/* journal.h: tells a journal (base/journal.h) of the addresses in a function. */
#pragma once
#include "base/journal.h"
#include "ir/ir.h"

Func *ir_journal(Func *f, Journal *journal); /* accepts a NULL journal; gives `f` */
