/* reroute.h: the graph that a function really follows: without the edges that constant branches never take, and with
 * a path through each dispatcher for each value of its state. */
#pragma once
#include "opt/unmask/states.h"

/* Follows the first `web_count` webs. Fills in the steps of `route`, in the function's arena. False if a state takes an
 * unknown value that `states` does not allow for, or too much code would be repeated. */
bool reroute(Chooser *c, Waymarks *marks, const States *states, uint32_t web_count, Route *route);
