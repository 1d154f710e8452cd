# frozen_string_literal: true

require_relative "../pf2c"
require_relative "integrations/test_unit"

module Pf2c
  # Makes each example of RSpec a unit, and marks its hooks and its `let`. See docs/reference/services.md.
  # All that runs beneath the user's code is in wrappers, whose frames RSpec leaves out of a backtrace.
  module RSpecMarkers
    Labels = Native::Labels
    SCOPES = { before_context_hook: " all", after_context_hook: " all",
               before_suite_hook: " suite", after_suite_hook: " suite" }.freeze
    OWN_CODE = %r{/lib/rspec/core/}
    EXAMPLE = <<~RUBY
        return ORIGINAL(*arguments) unless Pf2c.running?

        test = TestUnit.new(full_description, RSpecMarkers.file(metadata))
        Native::Labels.within(test.labels) { ORIGINAL(*arguments) }
      ensure
        test&.finish(execution_result.status, location.delete_prefix("./"), full_description)
    RUBY
    # RSpec also calls these within each example, on a singleton class that has no metadata.
    CONTEXT = <<~RUBY
      return ORIGINAL(instance) unless Pf2c.running? && metadata

      Pf2c.label(file: RSpecMarkers.file(metadata)) { ORIGINAL(instance) }
    RUBY
    HOOK = <<~RUBY
        started = Native::Labels.now
        ORIGINAL(...)
      ensure
        RSpecMarkers.hook("POSITION", block, started) if started
    RUBY
    # The example runs inside this hook, so the parts before it and after it have a marker each.
    AROUND = <<~RUBY
        return ORIGINAL(example, procsy) unless Pf2c.running?

        started = Native::Labels.now
        timed = procsy.wrap do |*arguments, &given|
          RSpecMarkers.hook("around", block, started)
          procsy.call(*arguments, &given)
        ensure
          started = Native::Labels.now
        end
        ORIGINAL(example, timed)
      ensure
        RSpecMarkers.hook("around", block, started) if started
    RUBY
    LET = <<~RUBY
      ORIGINAL(key) do
        started = Native::Labels.now
        yield
      ensure
        RSpecMarkers.let(key, block, started) if started
      end
    RUBY

    class << self
      # That of the spec, even for a shared example.
      def file(metadata) = metadata[:rerun_file_path]&.delete_prefix("./")

      # RSpec has hooks of its own, such as the one that calls a `let!`.
      def hook(position, block, started)
        source = SourceLine.of(block) if Pf2c.running?
        return if source.nil? || OWN_CODE.match?(source.b)

        scope = SCOPES[::RSpec.current_scope] if ::RSpec.respond_to?(:current_scope)
        Labels.span("hook #{position}#{scope}", started, { source: })
      end

      # `memoized` is RSpec's block inside `let(name, &block)`. An implicit subject has no block of the user's.
      def let(name, memoized, started)
        scope = memoized.binding if Pf2c.running?
        return unless scope&.local_variable_defined?(:block)

        Labels.span("let #{name}", started, { source: SourceLine.of(scope.local_variable_get(:block)) })
      end

      private

      def wrap(name, method, parameters, body)
        WhenLoaded.call("RSpec::Core::#{name}", method) { Wrapper.new(_1, method, parameters, body).install }
      end
    end

    wrap("Example", :run, "*arguments", EXAMPLE)
    wrap("Hooks::BeforeHook", :run, "...", HOOK.sub("POSITION", "before"))
    wrap("Hooks::AfterHook", :run, "...", HOOK.sub("POSITION", "after"))
    wrap("Hooks::AfterContextHook", :run, "...", HOOK.sub("POSITION", "after"))
    wrap("Hooks::AroundHook", :execute_with, "example, procsy", AROUND)
    wrap("MemoizedHelpers::ThreadsafeMemoized", :fetch_or_store, "key, &block", LET)
    wrap("MemoizedHelpers::NonThreadSafeMemoized", :fetch_or_store, "key, &block", LET)
    WhenLoaded.call("RSpec::Core::ExampleGroup", :described_class) do |group|
      %i[run_before_context_hooks run_after_context_hooks].each do |method|
        Wrapper.new(group.singleton_class, method, "instance", CONTEXT).install
      end
    end
  end
  private_constant :RSpecMarkers
end
