# frozen_string_literal: true

require_relative "../boot/engine"
require_relative "../boot/wrapper"

module Pf2c
  # Keeps a recording right across what a program does to its own process. Installed by the first recording.
  module ProcessHooks
    JITS = %i[YJIT ZJIT].map { |name| RubyVM.const_get(name) if RubyVM.const_defined?(name, false) }.freeze

    KERNELS = [Kernel, Kernel.singleton_class].freeze
    PROCESS = Process.singleton_class

    # Each row has the owners, a method's name and parameters, and the body of its wrapper.
    METHODS = [
      [[PROCESS], :_fork, "", "ORIGINAL().tap { |pid| ProcessHooks.forked(pid) }"],
      # The recording pauses, because a pending signal from one of its timers would kill the new program.
      [[*KERNELS, PROCESS], :exec, "...", "ProcessHooks.paused { ORIGINAL(...) }"],
      [[*KERNELS, PROCESS], :exit!, "...", "ProcessHooks.paused { ORIGINAL(...) }"],
      # Process.daemon forks without Process._fork (https://bugs.ruby-lang.org/issues/18911), and the parent leaves
      # without running finalizers.
      [[PROCESS], :daemon, "...", "ProcessHooks.paused(saves: false) { ORIGINAL(...) }"],
      [[*KERNELS, Signal.singleton_class], :trap, "*arguments, &block",
       "ProcessHooks.trapping(arguments, block) { ORIGINAL(*arguments, &block) }"],
      [[Thread], :name=, "name", "ORIGINAL(name).tap { ProcessHooks.named(self) }"],
      [[Fiber.singleton_class], :set_scheduler, "scheduler",
       "Native::Sampler.expect_scheduler if scheduler; ORIGINAL(scheduler)"],
      [JITS.compact.map(&:singleton_class), :enable, "...", "ORIGINAL(...).tap { ProcessHooks.note_jits }"]
    ].freeze
    WRAPPERS = METHODS.flat_map do |owners, name, parameters, body|
      owners.map { |owner| Wrapper.new(owner, name, parameters, body) }
    end.freeze

    @forks = @ancestors_by_fork = @pauses = 0
    @shared_signals = []

    class << self
      # How often this process has forked or been forked, and how many forks lie between it and the first process.
      attr_reader :forks, :ancestors_by_fork

      def install
        note_jits
        save_at_exit
        WRAPPERS.each(&:install)
      end

      # A finalizer runs after every at_exit block, whenever that was registered, and those may hold the real work.
      def save_at_exit
        return if @exit_anchor

        ObjectSpace.define_finalizer(@exit_anchor = Object.new, ->(_id) { exiting })
      end

      def note_jits = Native::Sampler.note_jits(*JITS.map { |jit| jit&.enabled? })

      def named(thread) = Native::Sampler.name_thread(thread, thread.name)

      # Pauses the recording around the block. Interrupts wait, or a main thread that ends could kill this one midway.
      def paused(saves: true)
        Thread.handle_interrupt(Object => :never) do
          @pauses += 1 if main_ractor?
          Standby.departing if main_ractor?
          recording = Recording.pause(saves:)
          yield
        ensure
          recording&.resume
          Standby.arrived if main_ractor?
          @pauses -= 1 if main_ractor?
        end
      end

      def paused? = @pauses.positive?

      def main_ractor? = Ractor.current == Ractor.main

      # From now on the program's traps of the signal go to SignalHooks.
      def share(number) = @shared_signals |= [number]

      def shares?(number) = main_ractor? && @shared_signals.include?(number)

      def forked(pid)
        return unless main_ractor?

        @forks += 1
        return unless pid.equal?(0) # a stub may give anything

        @pauses = 0
        @ancestors_by_fork += 1
        Recording.follow_into_child
        Standby.arrived
      end

      # The block is the program's call of `trap`, which is not made for a shared signal.
      def trapping(arguments, block)
        number = release_signal(arguments.first)
        has_handler = arguments.size == 2 || (arguments.size == 1 && block)
        return yield unless number && has_handler && shares?(number)

        SignalHooks.replace(number, arguments.fetch(1) { block })
      end

      private

      # Has the sampler stop using a signal that the program is about to trap. Gives the signal's number.
      def release_signal(signal)
        number = signal.is_a?(Integer) ? signal : Signal.list[signal.to_s.delete_prefix("SIG")]
        Native::Sampler.vacate_signal(number) if number&.between?(1, 255)
        number
      end

      def exiting
        @exit_anchor = nil
        Standby.departing
        Recording.end_at_exit
      end
    end
  end
  private_constant :ProcessHooks
end
