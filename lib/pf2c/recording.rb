# frozen_string_literal: true

require "rbconfig"

require_relative "destination"
require_relative "engine"
require_relative "process_hooks"
require_relative "profile"

module Pf2c
  # One recording, as this process takes part in it. The engine holds the one that is running.
  class Recording
    Sampler = Native::Sampler

    class << self
      def stop
        recording, unwritten, failure = Sampler.stop
        recording.stopped(unwritten, failure).finish
      end

      def snapshot(window: nil) = Profile.send(:from_bytes, Sampler.snapshot, window:)

      # Saves and stops the running recording, if any, where there is nobody to raise to. Returns it, to be resumed.
      def pause
        return unless Sampler.running? && Ractor.current == Ractor.main

        recording, unwritten, failure = Sampler.stop
        recording.stopped(unwritten, failure).tap(&:save_quietly)
      rescue Error
        nil # another thread has just stopped it
      end

      def follow_into_child
        Sampler.disown&.continue_in_child
      end
    end

    # A `spool_path` lets other programs join the recording. One that `joins` leaves what is in that file.
    def initialize(options, destination, spool_path: nil, joins: false, gzip: destination.gzip?)
      @options = options
      @destination = destination
      @spool_path = spool_path
      @spool = spool_path ? Native::Spool.open(spool_path, !joins) : destination.open_spool
      @root = !joins
      @gzip = gzip
      @unwritten = "".b
    end

    def start
      run(truncate: @root)
      self
    rescue Error
      @spool.close
      raise
    end

    # After a failed exec, or in a daemon.
    def resume
      run(truncate: false)
    rescue Error
      nil # the program has started a recording of its own meanwhile, or the system refuses
    end

    def continue_in_child
      @root = false
      @unwritten = "".b
      @failure = nil
      @options.children ? resume : @spool.close
    end

    def stopped(unwritten, failure)
      @unwritten << unwritten
      @failure ||= failure
      self
    end

    def finish
      profile = @profile = load
      @destination.write(profile) if converts?
      raise WriteError.new("cannot write #{Output.printable(@failure)}", profile:) if @failure && @destination.spool?

      profile
    ensure
      discard_spool
    end

    # The block of Pf2c.profile may itself have stopped it, or have returned in a child that is not followed.
    def stop_wherever_it_is
      Sampler.running? && Sampler.recording.equal?(self) ? Recording.stop : @profile || Profile.send(:from_bytes, nil)
    end

    def save_quietly
      @destination.write(load) if converts?
    rescue Error => e
      @unsaved = e
    end

    def discard_spool
      path = @spool_path
      File.unlink(path) if path && @destination.converted? && !@unsaved && !@spool.busy_elsewhere?
    rescue SystemCallError
      nil # another process ended at the same moment
    ensure
      @spool.close
    end

    private

    def run(truncate:)
      ProcessHooks.install
      Sampler.start(self, @spool, settings.merge(truncate:))
      adopt_threads
      return unless Ractor.count > 1

      Sampler.notice("Ractors that were running before the recording are sampled from their next wait on.")
    end

    def settings
      { wall: @options.time_mode == :wall, interval_ms: @options.interval_ms, flush_s: @options.flush_s,
        labels: @options.labels.sort.flatten, only_listed: @options.threads != :all, gzip: @gzip,
        native: @options.native, native_lines: @options.native_lines,
        ractors: Ractor.count > 1, ruby: RUBY_DESCRIPTION, stdlib_directory: "#{RbConfig::CONFIG["rubylibprefix"]}/",
        vm_stack_bytes: RubyVM::DEFAULT_PARAMS.values_at(:thread_vm_stack_size, :fiber_vm_stack_size).max }
    end

    # The caller comes last, so that none of this is in the profile.
    def adopt_threads
      listed = @options.threads
      threads = listed.is_a?(Array) ? listed : Thread.list
      threads.partition { |thread| !thread.equal?(Thread.current) }.flatten.each do |thread|
        Sampler.adopt(thread, thread.native_thread_id, thread.status == "run")
        Sampler.name_thread(thread, thread.name)
      end
    end

    # The first process converts, so that its caller finds the file; and the last, so that nothing is missing from it.
    # An IO belongs to the first alone.
    def converts?
      @destination.converted? && (@root || (!@destination.io? && !@spool.busy_elsewhere?))
    end

    def load
      Profile.send(:from_bytes, read_spool << @unwritten)
    end

    def read_spool
      @spool.read
    rescue Error => e
      @failure ||= e.message
      "".b
    end
  end
  private_constant :Recording
end

# Here, because no JIT compiles what follows a module's body: the engine looks for the interpreter beneath this call.
Pf2c.const_get(:Native)::Sampler.calibrate
