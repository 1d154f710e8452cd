# frozen_string_literal: true

require_relative "../pf2c"
require_relative "integrations/minitest_run"

module Pf2c
  # Makes each test of Minitest a unit, and marks its hooks and its `let`. See docs/reference/services.md.
  module MinitestMarkers
    # Minitest leaves the frames of a file with this in its name out of a backtrace.
    FILE = "<internal:pf2c/lib/minitest>"
    RUN = <<~RUBY
        return ORIGINAL() unless Pf2c.running?

        run = MinitestRun.new(self)
        Native::Labels.within(run.labels) { ORIGINAL() }
      ensure
        run&.conclude
    RUBY
    SPEC_BLOCK = <<~RUBY
      return ORIGINAL(*arguments) unless block

      name = "NAME"
      data = { source: SourceLine.of(block) }
      ORIGINAL(*arguments) do
        started = Native::Labels.now
        instance_eval(&block)
      ensure
        Native::Labels.span(name, started, data) if started
      end
    RUBY
    # Active Support runs the callbacks of a teardown from the last to the first.
    CALLBACK = <<~RUBY
      first, last = MinitestMarkers.callbacks(:HOOK, block, ::Kernel.caller_locations(1, 1).first)
      ORIGINAL(&first)
      result = ORIGINAL(*arguments, &block)
      ORIGINAL(&last)
      result
    RUBY

    class << self
      # The two that go before and after one of the user's, in the order of their definition.
      def callbacks(hook, block, location)
        source = block ? SourceLine.of(block) : "#{location.path}:#{location.lineno}"
        pair = [proc { MinitestRun.current&.begin_hook("hook #{hook}", source) }, proc {
          MinitestRun.current&.end_hook
        }]
        hook == :setup ? pair : pair.reverse
      end

      private

      def wrap(owner, method, parameters, body) = Wrapper.new(owner, method, parameters, body, file: FILE).install

      # Minitest calls the methods that such a list names, in turn. One of ours goes before each, and one at the end.
      def announce_hooks(test, list)
        hooks = test.const_get(list) if test.const_defined?(list)
        return if hooks.nil? || hooks.frozen?

        hooks.replace([*hooks.flat_map { [announcer(test, _1), _1] }, announcer(test, nil)])
      end

      def announcer(test, hook)
        name = "__pf2c_reach_#{hook}"
        return name if test.private_method_defined?(name)

        test.send(:private, test.define_method(name) { MinitestRun.current&.reach(hook) })
        name
      end
    end

    WhenLoaded.call("Minitest::Test", :run) do |test|
      wrap(test, :run, "", RUN)
      %i[SETUP_METHODS TEARDOWN_METHODS].each { announce_hooks(test, _1) }
    end
    WhenLoaded.call("Minitest::Spec::DSL", :let) do |dsl|
      { before: "hook before", after: "hook after", let: "let \#{arguments.first}" }.each do |method, name|
        wrap(dsl, method, "*arguments, &block", SPEC_BLOCK.sub("NAME", name))
      end
    end
    WhenLoaded.call("ActiveSupport::Testing::SetupAndTeardown::ClassMethods", :teardown) do |methods|
      %i[setup teardown].each { wrap(methods, _1, "*arguments, &block", CALLBACK.sub("HOOK", _1.name)) }
    end
  end
  private_constant :MinitestMarkers
end
