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
        Sampler.recording&.note_later_samples
        halt.finish
      end

      def snapshot(window: nil) = Profile.send(:from_bytes, Sampler.snapshot, window:)

      # Saves and stops the running recording, if any, where there is nobody to raise to. Returns it, to be resumed.
      def pause
        halt.tap(&:save_quietly) if Sampler.running? && Ractor.current == Ractor.main
      rescue Error
        nil # another thread has just stopped it
      end

      def follow_into_child = Sampler.disown&.continue_in_child

      private

      def halt
        recording, unwritten, failure = Sampler.stop
        recording.halted(unwritten, failure)
      end
    end

    # Without a `spool_path` the file has no name. A recording that `joins` leaves what is in it.
    def initialize(options, destination, spool_path:, joins: false)
      @options = options
      @destination = destination
      @spool_path = spool_path
      @spool = spool_path ? Native::Spool.open(spool_path, !joins) : Native::Spool.temporary(destination.scratch)
      @root = !joins
      @unwritten = "".b
    end

    def start
      is_shared = @root && @spool.busy_elsewhere?
      run(truncate: @root && !is_shared)
      Sampler.notice("Another process was recording into this file already, so its samples were kept.") if is_shared
      self
    rescue Error
      discard_spool
      raise
    end

    # After a failed exec, in a daemon, or in a child.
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

    # A file gets what other processes record later; an IO or a Profile cannot.
    def note_later_samples
      return if @destination.path || !@spool.busy_elsewhere?

      Sampler.notice("Other processes were still recording when this profile ended; their last samples are not in it.")
    end

    def halted(unwritten, failure)
      @unwritten << unwritten
      @failure = failure if failure && @destination.spool?
      self
    end

    def finish
      profile = @profile = load
      convert(profile) if converts?
      raise WriteError.new("cannot write #{Output.printable(@failure)}", profile:) if @failure

      profile
    ensure
      discard_spool
    end

    # The block of Pf2c.profile may itself have stopped it, or have returned in a child that is not followed.
    def stop_wherever_it_is = Sampler.running? && Sampler.recording.equal?(self) ? Recording.stop : @profile

    def save_quietly
      convert(load) if converts?
    rescue Error
      nil # the spool stays, and can be reported on
    end

    def discard_spool
      path = @spool_path
      File.unlink(path) if path && @destination.converted? && !@keeps_spool && !@spool.busy_elsewhere?
    rescue SystemCallError
      nil # another process ended at the same moment
    ensure
      @spool.close
    end

    private

    def run(truncate:)
      ProcessHooks.install
      Sampler.start(self, @spool, settings.merge(truncate:))
      if Ractor.count > 1
        Sampler.notice("Ractors that were running before the recording are sampled from their next wait on.")
      end
      adopt_threads
    end

    def settings
      { wall: @options.time_mode == :wall, interval_ms: @options.interval_ms, flush_s: @options.flush_s,
        labels: @options.labels.sort.flatten, only_listed: @options.threads != :all,
        native: @options.native, native_lines: @options.native_lines, gzip: Output.new(@spool_path || "").gzip?,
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
      @destination.converted? && (@root || (!@destination.path.nil? && !@spool.busy_elsewhere?))
    end

    def convert(profile)
      @keeps_spool = true
      @destination.write(profile)
      @keeps_spool = false
    end

    def load = Profile.send(:from_bytes, read_spool << @unwritten)

    def read_spool
      @spool.read
    rescue Error => e
      @failure = e.message
      "".b
    end
  end
  private_constant :Recording
end

# Here, because no JIT compiles what follows a module's body: the engine looks for the interpreter beneath this call.
Pf2c.const_get(:Native)::Sampler.calibrate
