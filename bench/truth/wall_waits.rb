# frozen_string_literal: true

# The main thread sleeps and computes, while one thread waits for a queue and another for a pipe.
require_relative "truth"

def phase_sleep = sleep(0.013)
def phase_compute = Truth.compute(200_000)
def phase_queue(queue) = queue.pop
def phase_pipe(pipe) = pipe.read(1)

queue = Queue.new
reader, writer = IO.pipe
consumer = Thread.new { Truth.time(:wall, :phase_queue, queue) until queue.closed? }
listener = Thread.new { Truth.time(:wall, :phase_pipe, reader) until writer.closed? }
Truth.repeat do
  Truth.time(:wall, :phase_sleep)
  Truth.time(:wall, :phase_compute)
  [queue, writer].each { _1 << "." }
end
[queue, writer].each(&:close)
[consumer, listener].each(&:join)
Truth.report
