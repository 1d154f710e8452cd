# frozen_string_literal: true

require_relative "test_unit"

module Pf2c
  # One test of Minitest as it runs. Its hooks are timed by calls between them, which add no frame to a backtrace.
  class MinitestRun < TestUnit
    KEY = :__pf2c_minitest_run
    METHOD = Kernel.instance_method(:method) # a test may have a `method` of its own
    OWN_CODE = %r{/lib/minitest/(?:test|spec)\.rb:}
    ROOT = "#{Dir.pwd}/".b.freeze

    def self.current = Thread.current[KEY]

    def initialize(test)
      @test = test
      @hooks = []
      code = method_of(test.name)
      @source = SourceLine.of(code).b.delete_prefix(ROOT)
      super("#{test.class.name}##{test.name}", @source.rpartition(":").first)
      @outer = MinitestRun.current
      Thread.current[KEY] = self
    end

    # Minitest is about to call this method, or the test itself if it is nil.
    def reach(hook)
      end_hook until @hooks.empty?
      code = method_of(hook) if hook
      code = code.super_method while code && OWN_CODE.match?(SourceLine.of(code).b)
      begin_hook("hook #{hook}", SourceLine.of(code)) if code
    end

    def begin_hook(name, source) = @hooks << [name, source, Labels.now]

    def end_hook
      name, source, started = @hooks.pop
      Labels.span(name, started, { source: }) if name
    end

    def conclude
      Thread.current[KEY] = @outer
      Labels.within(labels) { reach(nil) }
      finish(status, @source)
    end

    private

    def status
      return :skipped if @test.skipped?

      @test.passed? ? :passed : :failed
    end

    def method_of(name)
      METHOD.bind_call(@test, name)
    rescue NameError, TypeError
      nil # Minitest will report that there is no such test
    end
  end
  private_constant :MinitestRun
end
