# frozen_string_literal: true

# Holds `pf2c why` to the faults that are planted in examples/rails_app.
#
# The application runs on PostgreSQL under wrk, once with every fault and several times with none. Each finding must
# name a line that is marked `fault: KIND`. Its cost must be within 15% of the application's stopwatch, GC.total_time,
# the kernel's count of throttling, or an exact hook on the GVL. The CPU quota needs root.
#
# Variables: FAULTS, LOAD_S (60), MENDED (10 runs), MENDED_S (15), KEEP (a directory for the profiles).
require_relative "why/planted"

$stdout.sync = true
puts Bench::Harness.machine
begin
  exit Bench::Why::Planted.new.run
rescue Bench::Harness::Failure => e
  abort e.message
end
