# frozen_string_literal: true

# Two callers pull from one Enumerator, so only the stack that resumed its fiber tells their work apart.
require_relative "truth"

ROWS = Enumerator.new { |rows| loop { rows << Truth.compute(20_000) } }

def phase_import = 3.times { ROWS.next }
def phase_preview = ROWS.next

Truth.repeat { %i[phase_import phase_preview].each { Truth.time(:cpu, _1) } }
Truth.report
