# frozen_string_literal: true

module Pf2c
  module Perf
    # Ruby asks RubyVM::InstructionSequence.load_iseq for the code of each file that it loads. Bootsnap answers there
    # too, and asks nobody else: so this hook moves to the front again whenever another is prepended.
    module LoadHook
      TARGET = RubyVM::InstructionSequence.singleton_class
      BOOTSNAP = "Bootsnap::CompileCache::ISeq"

      module Front
        def load_iseq(path)
          return LoadHook.load(path) { super if defined?(super) } if Ractor.current == Ractor.main

          super if defined?(super)
        end
      end

      module Watcher
        def prepend(*) = super.tap { LoadHook.move_to_front }
      end

      class << self
        def install(rewriter)
          @rewriter = rewriter
          move_to_front
          TARGET.singleton_class.prepend(Watcher)
        end

        # A module cannot be prepended twice, but its copy can.
        def move_to_front
          @front&.remove_method(:load_iseq)
          @front = Front.dup.tap { |copy| copy.send(:prepend_features, TARGET) }
        end

        # The block asks the other hooks. One that was chained with alias_method asks this one again.
        def load(path, &)
          return if Thread.current[:pf2c_loading] == path

          outer = Thread.current[:pf2c_loading]
          begin
            Thread.current[:pf2c_loading] = path
            choose(path, &)
          ensure
            Thread.current[:pf2c_loading] = outer
          end
        end

        private

        def choose(path)
          return @rewriter.compile(path) || yield if only_caches?

          theirs = yield
          theirs ? @rewriter.decline(path, :other_hook) || theirs : @rewriter.compile(path)
        end

        # Any other hook may be what gives the file its meaning.
        def only_caches?
          others = (TARGET.ancestors - [@front]).select { |owner| owner.method_defined?(:load_iseq, false) }
          others.all? { |owner| owner.name == "#{BOOTSNAP}::InstructionSequenceMixin" && plain_bootsnap? }
        end

        # It can be told to freeze string literals.
        def plain_bootsnap?
          cache = Object.const_get(BOOTSNAP)
          return true unless cache.respond_to?(:compiler_selector)

          cache.compiler_selector.nil? && cache.default_compiler.equal?(cache.const_get(:DEFAULT))
        end
      end
    end
    private_constant :LoadHook
  end
end
