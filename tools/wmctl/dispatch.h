/* Runs a command on its state directory, or on each partition's if that is a Kafka consumer group's. */
#pragma once

#include "request.h"

bool dispatch(const struct request *request, struct error *error);
