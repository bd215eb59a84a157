from django import template

from policies.difference import changed_lines

register = template.Library()
register.filter(changed_lines)
