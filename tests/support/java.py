"""What the Maven and the Gradle tests share."""

PRICE = "public class Price { public static int total() { return 3; } }\n"


def java_test(name, body):
    return f"import org.junit.jupiter.api.*;\nclass {name} {{\n{body}\n}}\n"


def outcomes(hood, job):
    return {case.name: case.outcome for case in hood.client.tests(job.id)}
