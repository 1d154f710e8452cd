# frozen_string_literal: true

require_relative "../boot/late"

module Pf2c
  Late.require("heap/heap_dump")
  Late.require("recording/signal_hooks")

  # The dumps that a signal asks for, one at a time. There is nobody to raise to, so a failure becomes a notice.
  class HeapDumpSeries
    FIELD = /%[pn%]/
    BUSY = "A signal asked for a heap dump while the one before was being written, and was ignored."

    def initialize(pattern)
      @pattern = File.path(pattern).b
      @base = working_directory
      start_afresh
    end

    def check
      path = path_of(1)
      directory = File.dirname(path)
      raise Errno::EISDIR if Native::Paths.kind(path) == :directory
      raise Errno::ENOTDIR unless Native::Paths.kind(directory) == :directory || File.stat(directory).directory?
      raise Errno::EACCES unless Native::Paths.writable?(directory)
    rescue SystemCallError => e
      raise Error, "cannot dump the heap to #{Output.printable(@pattern)}: #{Output.reason(e)}"
    end

    def listen(signal) = SignalHooks.listen(signal) { dump }

    private

    def dump
      start_afresh unless @pid == Process.pid
      return notice(BUSY) if @latest&.done? == false

      note_earlier_failure
      @latest = HeapDump.write(next_path)
    rescue Error, SystemCallError => e
      note_failure(e)
    end

    def working_directory
      Dir.pwd.b
    rescue SystemCallError
      "." # it has been removed
    end

    def start_afresh
      @pid = Process.pid
      @count = 0
      @latest = nil
    end

    # A container's process has the same id each time, and must not replace the dumps of the one before.
    def next_path
      counts = path_of(1) != path_of(2)
      @count += 1
      @count += 1 while counts && Native::Paths.kind(path_of(@count))
      path_of(@count)
    end

    def path_of(count)
      File.absolute_path(@pattern.gsub(FIELD, "%p" => Process.pid.to_s, "%n" => count.to_s, "%%" => "%"), @base)
    end

    def note_earlier_failure
      @latest&.wait
    rescue Error => e
      note_failure(e)
    ensure
      @latest = nil
    end

    def note_failure(error) = notice("A heap dump failed: #{error.message}.")

    def notice(text) = Native::Sampler.notice(text)
  end
  private_constant :HeapDumpSeries
end
