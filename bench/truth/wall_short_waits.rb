# frozen_string_literal: true

# Every wait is shorter than an interval, like a query to a database on the same machine.
require_relative "truth"

def phase_query = sleep(0.0005)
def phase_compute = Truth.compute(12_000)
def phase_cache = sleep(0.0001)

Truth.repeat(share: 1.5) { %i[phase_query phase_compute phase_cache].each { Truth.time(:wall, _1) } }
Truth.report
