# frozen_string_literal: true

# What lets a workload know where its time went. A workload's phases are methods named phase_*, which it times with the
# kernel's clocks. The prefix of its file name, cpu_ or wall_, is the time mode to profile it in.
module Truth
  CLOCKS = { cpu: Process::CLOCK_THREAD_CPUTIME_ID, wall: Process::CLOCK_MONOTONIC }.freeze
  SECONDS = Float(ENV.fetch("TRUTH_S", 3))

  @spent = Hash.new(0)
  @lock = Mutex.new

  class << self
    # Calls the top-level method `phase` and adds up what that took.
    def time(clock, phase, *)
      id = CLOCKS.fetch(clock)
      start = Process.clock_gettime(id, :nanosecond)
      __send__(phase, *)
      took = Process.clock_gettime(id, :nanosecond) - start
      @lock.synchronize { @spent[phase] += took }
    end

    def repeat(share: 1)
      finish = now + (SECONDS * share)
      yield until now >= finish
    end

    def compute(steps)
      result = 0
      result ^= steps while (steps -= 1) >= 0
      result
    end

    def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

    # One line a phase: "truth phase_NAME MICROSECONDS". Each process prints its own.
    def report
      $stdout.write(@spent.map { |phase, nanoseconds| "truth #{phase} #{nanoseconds / 1000}\n" }.join)
      $stdout.flush
    end
  end
end
