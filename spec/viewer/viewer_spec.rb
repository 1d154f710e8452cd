# frozen_string_literal: true

require "open3"
require_relative "tangle_profile"

RSpec.describe "the viewer's JavaScript", :once, :tmpdir do
  # The starts of the names of the tests that run in Firefox too. Its driver cannot emulate a colour scheme.
  in_firefox = {
    "page.test.mjs" => [
      "a leak is found", "the flame graph is coloured", "a name that looks like markup", "the page's policy",
      "a dragged range", "the keyboard alone", "the diff view agrees", "a running program is followed"
    ],
    "service.test.mjs" => [
      "a service opens on", "a slow request leads", "the keyboard leads", "a drag in the histogram"
    ]
  }

  def run_tests(name, *flags, browser: "chromium")
    ShopProfile.write_all
    TangleProfile.write_all
    LeakProfile.write
    # Under --test, Node 20 would hold the whole file to the limit of one test.
    output, status = Open3.capture2e({ "RUBY" => RbConfig.ruby, "VIEWER_BROWSER" => browser }, "node",
                                     "--test-timeout=120000", "--test-reporter=spec", *flags, File.join(__dir__, name))
    expect(status).to be_success, output
    output.force_encoding(Encoding::UTF_8)
  end

  Dir.glob("*.test.mjs", base: __dir__).each do |name|
    it("passes #{name}") { run_tests(name) }
  end

  in_firefox.each do |name, tests|
    it "passes the main tests of #{name} in Firefox" do
      output = run_tests(name, *tests.map { "--test-name-pattern=^#{_1}" }, browser: "firefox")
      expect(output).to include(*tests.map { "✔ #{_1}" })
    end
  end
end
