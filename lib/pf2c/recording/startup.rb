# frozen_string_literal: true

require "rbconfig"

require_relative "../boot/linux_only"
require_relative "program"
require_relative "../boot/unknown_ruby"

module Pf2c
  # What the engine has to be told about this Ruby when a recording starts.
  module Startup
    RACTORS_ARE_LATE = "Ractors that were running before the recording are sampled from their next wait on."

    class << self
      def settings(options)
        { options:, wall: options.time_mode == :wall, portable: options.engine == :portable,
          labels: options.labels.sort.flatten, only_listed: options.threads != :all, **facts(options.command_line) }
      end

      def admit_guests = Native::Sampler.admit_guests(facts(false), program(true))

      # The caller comes last, so that none of this is in the profile.
      def adopt_threads(listed)
        add_notices
        threads = Thread.list.select { |thread| !listed.is_a?(Array) || listed.include?(thread.__id__) }
        introduce_with_fibers(threads.partition { |thread| !thread.equal?(Thread.current) }.flatten, :adopt)
      end

      def introduce_with_fibers(threads, method)
        schedulers = threads.count { introduce(_1, method) }
        # Only a walk of the heap can find the fibers that are waiting already.
        ObjectSpace.each_object(Fiber) { Native::Sampler.adopt_fiber(_1) } if schedulers.positive?
      end

      # Hands a thread to a method of the engine's, and gives that one's answer.
      def introduce(thread, method)
        # The POSIX build numbers its threads itself, and some BSDs have no such method.
        id = (thread.native_thread_id if LinuxOnly.available?)
        answer = Native::Sampler.public_send(method, thread, id, thread.status == "run")
        Native::Sampler.name_thread(thread, thread.name)
        answer
      end

      private

      def add_notices
        return Native::Sampler.notice(UnknownRuby::NOTICE) if UnknownRuby.running?

        Native::Sampler.notice(RACTORS_ARE_LATE) if Ractor.count > 1
      end

      def facts(command_line)
        { ractors: Ractor.count > 1, program: program(command_line), ruby: RUBY_DESCRIPTION,
          stdlib_directory: "#{RbConfig::CONFIG["rubylibprefix"]}/",
          vm_stack_bytes: RubyVM::DEFAULT_PARAMS.values_at(:thread_vm_stack_size, :fiber_vm_stack_size).max }
      end

      def program(command_line) = command_line && !LinuxOnly.available? ? Program::WITH_ARGUMENTS : Program::NAME
    end
  end
  private_constant :Startup
end

# Here, because no JIT compiles what follows a module's body: the engine looks for the interpreter beneath this call.
Pf2c.const_get(:Native)::Sampler.calibrate
