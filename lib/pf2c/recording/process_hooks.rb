# frozen_string_literal: true

require_relative "../boot/engine"

module Pf2c
  # Keeps a recording right across what a program does to its own process. Installed by the first recording.
  module ProcessHooks
    JITS = %i[YJIT ZJIT].map { |name| RubyVM.const_get(name) if RubyVM.const_defined?(name, false) }.freeze

    # Ruby's own way to follow forks.
    module Forks
      def _fork
        super.tap { |pid| ProcessHooks.forked(pid) }
      end
    end

    # Each takes the place of the method of its name, which stays as __pf2c_NAME. They are not prepended: a program that
    # later wraps the same method with alias_method would recurse for ever.
    module Wrappers
      # The recording pauses, because a pending signal from one of its timers would kill the new program.
      def exec(...) = ProcessHooks.paused { __pf2c_exec(...) }

      def exit!(...) = ProcessHooks.paused { __pf2c_exit!(...) }

      # Process.daemon forks without Process._fork (https://bugs.ruby-lang.org/issues/18911), and the parent leaves
      # without running finalizers.
      def daemon(...) = ProcessHooks.paused(saves: false) { __pf2c_daemon(...) }

      def trap(*arguments, &block)
        number = ProcessHooks.release_signal(arguments.first)
        has_handler = arguments.size == 2 || (arguments.size == 1 && block)
        return __pf2c_trap(*arguments, &block) unless number && has_handler && ProcessHooks.shares?(number)

        SignalHooks.replace(number, arguments.fetch(1) { block })
      end

      def enable(...) = __pf2c_enable(...).tap { ProcessHooks.note_jits }

      def name=(name)
        __send__(:"__pf2c_name=", name).tap { Native::Sampler.name_thread(self, self.name) }
      end
    end

    @forks = @ancestors_by_fork = @pauses = 0
    @shared_signals = []

    class << self
      # How often this process has forked or been forked, and how many forks lie between it and the first process.
      attr_reader :forks, :ancestors_by_fork

      def install
        note_jits
        save_at_exit
        return if @installed

        @installed = true
        Process.singleton_class.prepend(Forks)
        { Kernel => %i[exec exit! trap], Kernel.singleton_class => %i[exec exit! trap], Thread => %i[name=],
          Process.singleton_class => %i[exec exit! daemon], Signal.singleton_class => %i[trap] }
          .each { |owner, names| names.each { |name| wrap(owner, name) } }
        JITS.each { |jit| wrap(jit.singleton_class, :enable) if jit.respond_to?(:enable) }
      end

      def note_jits = Native::Sampler.note_jits(*JITS.map { |jit| jit&.enabled? })

      # Pauses the recording around the block. Interrupts wait, or a main thread that ends could kill this one midway.
      def paused(saves: true)
        Thread.handle_interrupt(Object => :never) do
          @pauses += 1 if main_ractor?
          recording = Recording.pause(saves:)
          yield
        ensure
          recording&.resume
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
        return unless pid.zero?

        @pauses = 0
        @ancestors_by_fork += 1
        Recording.follow_into_child
      end

      # Has the sampler stop using a signal that the program is about to trap. Gives the signal's number.
      def release_signal(signal)
        number = signal.is_a?(Integer) ? signal : Signal.list[signal.to_s.delete_prefix("SIG")]
        Native::Sampler.vacate_signal(number) if number&.between?(1, 255)
        number
      end

      private

      # A finalizer runs after every at_exit block, whenever that was registered, and those may hold the real work.
      def save_at_exit
        return if @exit_anchor

        ObjectSpace.define_finalizer(@exit_anchor = Object.new, ->(_id) { exiting })
      end

      def exiting
        @exit_anchor = nil
        Recording.end_at_exit
      end

      def wrap(owner, name)
        original = owner.instance_method(name)
        original = original.super_method while original && original.owner != owner
        return unless original

        is_private = owner.private_method_defined?(name, false)
        owner.define_method(:"__pf2c_#{name}", original)
        owner.alias_method(name, name) # keeps Ruby from warning of the redefinition
        owner.define_method(name, Wrappers.instance_method(name))
        owner.send(:private, :"__pf2c_#{name}")
        owner.send(:private, name) if is_private
      end
    end
  end
  private_constant :ProcessHooks
end
