# frozen_string_literal: true

module Pf2c
  module Perf
    # Ruby asks RubyVM::InstructionSequence.load_iseq for the code of each file that it loads. Other hooks answer there
    # too, and may ask nobody else, as Bootsnap does. So this one is no Wrapper: it is prepended, and moves to the front
    # again whenever the others change.
    module LoadHook
      TARGET = RubyVM::InstructionSequence.singleton_class
      BOOTSNAP = "Bootsnap::CompileCache::ISeq"

      # A library that chains with alias_method copies this method, and so calls it again for the same file. That call
      # goes to the hook that the library would have copied without pf2c, which is kept as ORIGINAL.
      FRONT = <<~RUBY
        def load_iseq(path)
          return (ORIGINAL(path) if defined?(ORIGINAL())) if LoadHook.loading?(path)

          LoadHook.load(path) { super if defined?(super) }
        end
      RUBY

      module DefinitionWatcher
        private

        def singleton_method_added(name)
          LoadHook.move_to_front if name == :load_iseq
          super
        end
      end

      module PrependWatcher
        def prepend(*) = super.tap { LoadHook.move_to_front }
      end

      class << self
        def install(rewriter)
          @rewriter = rewriter
          move_to_front
          TARGET.include(DefinitionWatcher)
          TARGET.extend(PrependWatcher)
        end

        # A module cannot be prepended twice, so each move makes a new one.
        def move_to_front
          @front&.remove_method(:load_iseq)
          kept = Wrapper.new_name
          TARGET.send(:private, TARGET.alias_method(kept, :load_iseq)) if TARGET.method_defined?(:load_iseq)
          front = @front = Module.new
          front.module_eval(FRONT.gsub("ORIGINAL", kept.name), Wrapper::FILE, 1)
          front.send(:prepend_features, TARGET)
        end

        def loading?(path) = Thread.current[:pf2c_loading] == path

        # The block asks the other hooks.
        def load(path, &)
          outer = Thread.current[:pf2c_loading]
          Thread.current[:pf2c_loading] = path
          Ractor.current == Ractor.main ? choose(path, &) : yield
        ensure
          Thread.current[:pf2c_loading] = outer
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
