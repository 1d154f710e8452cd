# frozen_string_literal: true

# The application's own measure of its slow parts, to hold a profile against.
module Stopwatch
  SECONDS = Hash.new(0.0)
  LOCK = Mutex.new

  def self.measure(part)
    started = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    yield
  ensure
    took = Process.clock_gettime(Process::CLOCK_MONOTONIC) - started
    LOCK.synchronize { SECONDS[part] += took }
  end

  # A worker's time in GC includes that of the master before the fork.
  def self.note_fork = SECONDS[:gc] = GC.total_time / -1e9

  def self.save
    times = SECONDS.merge(gc: SECONDS[:gc] + (GC.total_time / 1e9))
    File.write(File.join(Shop::STORAGE, "times-#{Process.pid}.json"), JSON.generate(times))
  end
end
